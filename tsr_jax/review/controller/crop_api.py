"""The requests of the page of crops."""

from typing import Any, Literal

from fastapi import APIRouter, Response
from pydantic import BaseModel, Field

from tsr_jax.review.controller.app import Step, picture
from tsr_jax.review.controller.idempotency import IdempotentRoute
from tsr_jax.review.model.crop_bench import CropBench

_CROP_PX = 224


class DecisionRequest(BaseModel):
    numbers: list[int] = Field(min_length=1)
    verdict: Literal["accept", "reject", "relabel"]
    label: str = Field("", max_length=200)
    by_track: bool
    seen: dict[int, str | None] = {}


def crop_api(bench: CropBench) -> APIRouter:
    api = APIRouter(route_class=IdempotentRoute)

    @api.get("/state")
    def state() -> Any:
        return bench.state()

    @api.get("/pulse")
    def pulse() -> Any:
        return {"revision": bench.history.revision}

    @api.get("/group")
    def group(proposed: str, count: int) -> Any:
        return bench.group(proposed, count)

    @api.get("/crop/{number}")
    def crop(number: int) -> Response:
        return picture(bench.file(number), _CROP_PX)

    @api.post("/decide")
    def decide(x: DecisionRequest) -> Any:
        return bench.decide(x.numbers, x.verdict, x.label, by_track=x.by_track, seen=x.seen)

    @api.post("/step")
    def step(x: Step) -> Any:
        return bench.step(back=x.back, seen=x.seen)

    return api
