"""Builds the FastAPI application for a scan or a folder of crops."""

import contextlib
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from fastapi import FastAPI

from tsr_jax.errors import TsrError
from tsr_jax.review.controller.app import make_app
from tsr_jax.review.controller.crop_api import crop_api
from tsr_jax.review.model.crop_review import CropReview, crop_table
from tsr_jax.review.model.history import History
from tsr_jax.storage import Location

_PLACE_FLAGS = ("road", "direction", "line", "chainage", "gpx")


@contextlib.contextmanager
def open_app(path: Path, **options: Any) -> Iterator[FastAPI]:
    """The options are the flags of `tsr review`."""
    if table := crop_table(path):
        if options:
            raise TsrError(f"--{next(iter(options))} is for a scan; leave it out for crops.")
        with contextlib.closing(History(table.parent)) as history:
            yield make_app("crops.html", crop_api(CropReview(table, history)))
    elif path.is_file():
        with _open_scan_app(path, **options) as app:
            yield app
    else:
        raise TsrError(f"{path} is not a scan's file, nor a folder from `harvest` or `adapt`.")


@contextlib.contextmanager
def _open_scan_app(
    path: Path, *, photos: Location | None = None, keep_corrections: bool = False, **options: Any
) -> Iterator[FastAPI]:
    # Crops need no JAX.
    from tsr_jax.jobs.surveyor import Surveyor
    from tsr_jax.markings.recipe import Retraining
    from tsr_jax.markings.survey.places import Place
    from tsr_jax.review.controller.scan_api import scan_api
    from tsr_jax.review.model.background_jobs import BackgroundJobs
    from tsr_jax.review.model.photos import place_photos
    from tsr_jax.review.model.scan_review import ScanReview

    def take(names: Iterable[str]) -> dict[str, Any]:
        return {x: options.pop(x) for x in names if x in options}

    place = Place.of(path, **take(_PLACE_FLAGS))
    config = Retraining().override(take(Retraining().to_dict()))
    surveyor = Surveyor.of(**options).with_accepted_models(path)
    review = ScanReview(surveyor, place, keep_corrections=keep_corrections)
    with contextlib.closing(review):
        placed = [] if photos is None else place_photos(Path(photos).expanduser(), review.scan)
        yield make_app("scan.html", scan_api(review, placed, BackgroundJobs(review, config)))
