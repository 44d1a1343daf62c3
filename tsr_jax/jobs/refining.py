"""Refines a stored model on the generator."""

import logging

from tsr_jax.data.readers import open_dataset
from tsr_jax.errors import TsrError
from tsr_jax.jobs.loading import load_classifier
from tsr_jax.signs import refine as signs
from tsr_jax.signs.artwork import own_artwork, take_artwork
from tsr_jax.signs.recipe import FIXED_BY_A_MODEL, REFINEMENT
from tsr_jax.signs.synthesis.source import Artwork
from tsr_jax.storage import Location
from tsr_jax.training.workdir import Workdir

_log = logging.getLogger(__name__)


def refine(
    model: Location,
    data: Location,
    workdir: Location,
    *,
    rounds: int = 1,
    **settings: object,
) -> list[signs.RefinementRound]:
    """Runs the error-guided loop on real `data`.

    It draws as the model's own run did, unless `drawings`, `names` or `backgrounds` is given.
    """
    start = load_classifier(model)
    if fixed := settings.keys() & FIXED_BY_A_MODEL:
        raise TsrError(f"Refining keeps the model's {', '.join(sorted(fixed))}; leave that out.")
    paths = take_artwork(settings)
    own = {} if "drawings" in paths else own_artwork(start.stored)
    artwork = Artwork(**own | paths)
    if own.keys() - paths.keys():
        used = " ".join(f"--{name}={path}" for name, path in (own | paths).items())
        _log.info("Drawing as the model's own run did, with %s.", used)
    folder = Workdir.at(workdir)
    return signs.refine(start, open_dataset(data), folder, artwork, rounds, REFINEMENT | settings)
