"""Which drawings and backgrounds a run uses, from the user's flags or from its starting model."""

import logging
import os
from typing import Any

from tsr_jax.data.files import locate
from tsr_jax.errors import TsrError
from tsr_jax.inference.model_file import StoredModel
from tsr_jax.signs.recipe import ARTWORK
from tsr_jax.signs.synthesis.source import Artwork
from tsr_jax.storage import Location
from tsr_jax.training.kind import Options

_log = logging.getLogger(__name__)


def planned_artwork(data: Location | None, options: Options) -> Artwork | None:
    """With no data, the drawings are the catalogue's unless others are given."""
    if data is not None and options and "drawings" not in options:
        raise TsrError(f"--{next(iter(options))} is for drawings; give --drawings too.")
    paths = {name: os.fspath(path) for name, path in options.items()}
    return Artwork(**paths) if paths or data is None else None


def take_artwork(settings: dict[str, Any]) -> dict[str, str]:
    """Takes `drawings`, `names` and `backgrounds` out of keyword arguments, if they are given."""
    given = {name: settings.pop(name, None) for name in ARTWORK}
    return {name: os.fspath(path) for name, path in given.items() if path is not None}


def own_artwork(model: StoredModel) -> dict[str, str]:
    """What the model was trained on, if that is still to be found. Otherwise the catalogue."""
    own = {x: path for x, path in model.card.trained_on.get("artwork", {}).items() if path}
    for name, path in list(own.items()):
        try:
            if not Artwork(path).is_catalogue:
                locate(path)
        except TsrError:
            _log.warning("The model's %s, %s, cannot be found; using our own.", name, path)
            own = {x: y for x, y in own.items() if x != name} if name == "backgrounds" else {}
    return own
