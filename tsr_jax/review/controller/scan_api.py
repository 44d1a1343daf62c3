"""The requests of a scan's page."""

from collections.abc import Callable
from typing import Annotated, Any

from fastapi import APIRouter, Response
from fastapi.responses import FileResponse, JSONResponse
from pydantic import BaseModel, Field

from tsr_jax.errors import TsrError
from tsr_jax.markings.corrections.edits import Edit
from tsr_jax.markings.survey.places import read_chainage
from tsr_jax.review.controller.app import Step, picture
from tsr_jax.review.controller.idempotency import IdempotentRoute
from tsr_jax.review.model import scenery
from tsr_jax.review.model.errands import Errands
from tsr_jax.review.model.photos import Photo
from tsr_jax.review.model.scan_bench import ScanBench
from tsr_jax.review.model.tools import Tools

Index = Annotated[int, Field(ge=0, lt=1 << 31)]
_PHOTO_PX = 1280


class Stroke(BaseModel):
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


class Fill(Pixel, RowRange):
    erase: bool
    by_daylight: bool


class SegmentType(Pixel):
    kind: str


class RangeType(RowRange):
    kind: str


class DismissalRequest(Pixel):
    is_false: bool
    seen: str = ""


class CheckRequest(RowRange):
    is_checked: bool


class Export(BaseModel):
    interval_m: float
    pixels: bool


class Acceptance(BaseModel):
    parts: set[str]


def looking(bench: ScanBench, photos: list[Photo]) -> APIRouter:
    api = APIRouter()

    @api.get("/outline")
    def outline() -> Response:
        return JSONResponse(scenery.outline(bench, photos))

    @api.get("/state")
    def state() -> Response:
        return JSONResponse(bench.state())

    @api.get("/readings/{tile}")
    def readings(tile: Index) -> Response:
        return Response(scenery.readings(bench, tile), media_type="application/octet-stream")

    @api.get("/kinds/{tile}")
    def kinds(tile: Index) -> Response:
        return Response(scenery.kinds(bench, tile), media_type="application/octet-stream")

    @api.get("/segment")
    def segment(row: Index, channel: Index) -> Any:
        return bench.look(lambda tools: tools.describe(row, channel))

    @api.get("/row")
    def row(chainage: str) -> int:
        return scenery.row_at(bench, read_chainage(chainage, "Go to") or 0)

    @api.get("/photo/{number}")
    def photo(number: Index) -> Response:
        if number >= len(photos):
            raise TsrError("There is no such photo.")
        return picture(photos[number].path, _PHOTO_PX)

    return api


def editing(bench: ScanBench) -> APIRouter:
    api = APIRouter(route_class=IdempotentRoute)

    def edit(make: Callable[[Tools], Edit | None]) -> Response:
        return JSONResponse(bench.edit(make))

    @api.post("/brush")
    def brush(x: Stroke) -> Response:
        return edit(lambda tools: tools.brush(x.pixels, erase=x.erase))

    @api.post("/fill")
    def fill(x: Fill) -> Response:
        how = {"erase": x.erase, "by_daylight": x.by_daylight}
        return edit(lambda tools: tools.fill(x.row, x.channel, x.rows, **how))

    @api.post("/type_segment")
    def type_segment(x: SegmentType) -> Response:
        return edit(lambda tools: tools.type_of_segment(x.row, x.channel, x.kind))

    @api.post("/type_range")
    def type_range(x: RangeType) -> Response:
        return edit(lambda tools: tools.type_of_range(x.rows, x.kind))

    @api.post("/dismiss")
    def dismiss(x: DismissalRequest) -> Response:
        return edit(lambda tools: tools.dismiss(x.row, x.channel, is_false=x.is_false, seen=x.seen))

    @api.post("/check")
    def check(x: CheckRequest) -> Response:
        return edit(lambda tools: tools.check(x.rows, is_checked=x.is_checked))

    @api.post("/step")
    def step(x: Step) -> Response:
        return JSONResponse(bench.step(back=x.back, seen=x.seen))

    return api


def errand_running(bench: ScanBench, errands: Errands) -> APIRouter:
    api = APIRouter(route_class=IdempotentRoute)

    @api.get("/pulse")
    def pulse() -> Any:
        return {
            "revision": bench.history.revision,
            "errand": errands.state(),
            "has_changed": bench.has_changed_on_disk,
        }

    @api.post("/export_report")
    def export_report(x: Export) -> None:
        errands.export_report(x.interval_m, pixels=x.pixels)

    @api.get("/exported/{name}")
    def exported(name: str) -> Response:
        for path in (x for x in errands.exported if x.name == name and x.is_file()):
            return FileResponse(path, filename=name)
        raise TsrError("The last export has no such file.")

    @api.post("/accept")
    def accept(x: Acceptance) -> None:
        errands.accept(x.parts)

    for errand in (errands.export_stretches, errands.retrain, errands.stop, errands.discard):
        api.post(f"/{errand.__name__}")(errand)
    return api


def scan_api(bench: ScanBench, photos: list[Photo], errands: Errands) -> APIRouter:
    api = looking(bench, photos)
    for part in (editing(bench), errand_running(bench, errands)):
        api.include_router(part)
    return api
