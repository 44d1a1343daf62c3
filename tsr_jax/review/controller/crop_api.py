"""The HTTP routes of the crop page."""

from typing import Literal

from fastapi import APIRouter, Response
from pydantic import BaseModel, Field

from tsr_jax.review.controller.app import UndoRequest, jpeg_response
from tsr_jax.review.controller.idempotency import IdempotentRoute
from tsr_jax.review.model.crop_review import CropReview

_CROP_PX = 224


class DecisionRequest(BaseModel):
    numbers: list[int] = Field(min_length=1)
    verdict: Literal["accept", "reject", "relabel"]
    label: str = Field("", max_length=200)
    by_track: bool
    seen: dict[int, str | None] = {}


def crop_api(review: CropReview) -> APIRouter:
    api = APIRouter(route_class=IdempotentRoute)
    api.get("/state")(review.state)
    api.get("/group")(review.group)

    @api.get("/heartbeat")
    def heartbeat() -> dict[str, object]:
        return {"revision": review.history.revision}

    @api.get("/crop/{number}")
    def crop(number: int) -> Response:
        return jpeg_response(review.file(number), _CROP_PX)

    @api.post("/decide")
    def decide(x: DecisionRequest) -> dict[str, object]:
        return review.decide(x.numbers, x.verdict, x.label, by_track=x.by_track, seen=x.seen)

    @api.post("/undo_or_redo")
    def undo_or_redo(x: UndoRequest) -> dict[str, object]:
        return review.undo_or_redo(undo=x.undo, revision=x.revision)

    return api
