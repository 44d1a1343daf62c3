"""Opens a scan or a folder of crops, as an application to serve."""

import contextlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from fastapi import FastAPI

from tsr_jax.errors import TsrError
from tsr_jax.review.controller.app import make_app
from tsr_jax.review.controller.crop_api import crop_api
from tsr_jax.review.model.crop_bench import CropBench, crop_table
from tsr_jax.review.model.history import History

_OF_THE_PLACE = ("road", "direction", "line", "chainage", "gpx")


@contextlib.contextmanager
def opened(path: Path, **options: Any) -> Iterator[FastAPI]:
    """The options are the flags of `tsr review`."""
    if table := crop_table(path):
        if options:
            raise TsrError(f"--{next(iter(options))} is for a scan; leave it out for crops.")
        with contextlib.closing(History(table.parent)) as history:
            yield make_app("crops.html", crop_api(CropBench(table, history)))
    elif path.is_file():
        with _scan(path, **options) as app:
            yield app
    else:
        raise TsrError(f"{path} is not a scan's file, nor a folder from `harvest` or `adapt`.")


@contextlib.contextmanager
def _scan(
    path: Path, *, photos: Any = None, keep_corrections: bool = False, **options: Any
) -> Iterator[FastAPI]:
    # Crops need no JAX.
    from tsr_jax.jobs.surveyor import Surveyor
    from tsr_jax.markings.recipe import Retraining
    from tsr_jax.markings.survey.places import Place
    from tsr_jax.review.controller.scan_api import scan_api
    from tsr_jax.review.model.errands import Errands
    from tsr_jax.review.model.photos import place_photos
    from tsr_jax.review.model.scan_bench import ScanBench

    def take(names: Any) -> dict[str, Any]:
        return {x: options.pop(x) for x in names if x in options}

    place = Place.of(path, **take(_OF_THE_PLACE))
    config = Retraining().override(take(Retraining().to_dict()))
    surveyor = Surveyor.of(**options).with_accepted_models(path)
    bench = ScanBench(surveyor, place, keep_corrections=keep_corrections)
    with contextlib.closing(bench):
        placed = [] if photos is None else place_photos(Path(photos).expanduser(), bench.scan)
        yield make_app("scan.html", scan_api(bench, placed, Errands(bench, config)))
