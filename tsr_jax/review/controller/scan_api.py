"""The HTTP routes of the scan page."""

from collections.abc import Callable
from typing import Annotated

from fastapi import APIRouter, Body, Response
from fastapi.responses import FileResponse, JSONResponse
from pydantic import BaseModel, Field

from tsr_jax.errors import TsrError
from tsr_jax.markings.corrections.edits import Edit
from tsr_jax.markings.survey.places import read_chainage
from tsr_jax.review.controller.app import UndoRequest, jpeg_response
from tsr_jax.review.controller.idempotency import IdempotentRoute
from tsr_jax.review.model import payloads
from tsr_jax.review.model.background_jobs import BackgroundJobs
from tsr_jax.review.model.photos import Photo
from tsr_jax.review.model.scan_review import ScanReview
from tsr_jax.review.model.tools import EditTools

Index = Annotated[int, Field(ge=0, lt=1 << 31)]
_PHOTO_PX = 1280


class BrushRequest(BaseModel):
    pixels: list[tuple[Index, Index]] = Field(min_length=1)
    erase: bool


class Pixel(BaseModel):
    row: Index
    channel: Index


class RowRange(BaseModel):
    start: Index
    stop: Index

    @property
    def rows(self) -> slice:
        return slice(self.start, self.stop)


class FillRequest(Pixel, RowRange):
    erase: bool
    by_daylight: bool


class SegmentTypeRequest(Pixel):
    kind: str


class RangeTypeRequest(RowRange):
    kind: str


class DismissalRequest(Pixel):
    is_false: bool
    seen: str = ""


class CheckRequest(RowRange):
    is_checked: bool


def scan_api(review: ScanReview, photos: list[Photo], jobs: BackgroundJobs) -> APIRouter:
    api = APIRouter(route_class=IdempotentRoute)
    _add_read_routes(api, review, photos)
    _add_edit_routes(api, review)
    _add_job_routes(api, review, jobs)
    return api


def _add_read_routes(api: APIRouter, review: ScanReview, photos: list[Photo]) -> None:
    @api.get("/metadata")
    def metadata() -> Response:
        return JSONResponse(payloads.metadata(review, photos))

    @api.get("/state")
    def state() -> Response:
        return JSONResponse(review.state())

    @api.get("/readings/{tile}")
    def readings(tile: Index) -> Response:
        return Response(payloads.readings(review, tile), media_type="application/octet-stream")

    @api.get("/kinds/{tile}")
    def kinds(tile: Index) -> Response:
        return Response(payloads.kinds(review, tile), media_type="application/octet-stream")

    @api.get("/segment")
    def segment(row: Index, channel: Index) -> dict[str, object]:
        return review.describe_segment(row, channel)

    @api.get("/row")
    def row(chainage: str) -> int:
        return payloads.row_at(review, read_chainage(chainage, "Go to") or 0)

    @api.get("/photo/{number}")
    def photo(number: Index) -> Response:
        if number >= len(photos):
            raise TsrError("There is no such photo.")
        return jpeg_response(photos[number].path, _PHOTO_PX)


def _add_edit_routes(api: APIRouter, review: ScanReview) -> None:
    def edit(make: Callable[[EditTools], Edit | None]) -> Response:
        return JSONResponse(review.edit(make))

    @api.post("/brush")
    def brush(x: BrushRequest) -> Response:
        return edit(lambda tools: tools.brush(x.pixels, erase=x.erase))

    @api.post("/fill")
    def fill(x: FillRequest) -> Response:
        options = {"erase": x.erase, "by_daylight": x.by_daylight}
        return edit(lambda tools: tools.fill(x.row, x.channel, x.rows, **options))

    @api.post("/type_segment")
    def type_segment(x: SegmentTypeRequest) -> Response:
        return edit(lambda tools: tools.type_of_segment(x.row, x.channel, x.kind))

    @api.post("/type_range")
    def type_range(x: RangeTypeRequest) -> Response:
        return edit(lambda tools: tools.type_of_range(x.rows, x.kind))

    @api.post("/dismiss")
    def dismiss(x: DismissalRequest) -> Response:
        return edit(lambda tools: tools.dismiss(x.row, x.channel, is_false=x.is_false, seen=x.seen))

    @api.post("/check")
    def check(x: CheckRequest) -> Response:
        return edit(lambda tools: tools.check(x.rows, is_checked=x.is_checked))

    @api.post("/undo_or_redo")
    def undo_or_redo(x: UndoRequest) -> Response:
        return JSONResponse(review.undo_or_redo(undo=x.undo, revision=x.revision))


def _add_job_routes(api: APIRouter, review: ScanReview, jobs: BackgroundJobs) -> None:
    @api.get("/heartbeat")
    def heartbeat() -> dict[str, object]:
        return {
            "revision": review.history.revision,
            "job": jobs.state(),
            "has_changed": review.has_changed_on_disk,
        }

    @api.post("/export_report")
    def export_report(
        interval_m: Annotated[float, Body()], pixels: Annotated[bool, Body()]
    ) -> None:
        jobs.export_report(interval_m, pixels=pixels)

    @api.get("/exported/{name}")
    def exported(name: str) -> Response:
        for path in (x for x in jobs.exported if x.name == name and x.is_file()):
            return FileResponse(path, filename=name)
        raise TsrError("The last export has no such file.")

    @api.post("/accept")
    def accept(parts: Annotated[set[str], Body(embed=True)]) -> None:
        jobs.accept(parts)

    for action in (jobs.export_stretches, jobs.retrain, jobs.stop, jobs.discard):
        api.post(f"/{action.__name__}")(action)
