"""A set of drawings with their class names: a user's folder, or the catalogue."""

import dataclasses
import functools
import logging
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
from jaxtyping import UInt8
from scipy import ndimage

from tsr_jax.data import files
from tsr_jax.data.class_names import class_indices, class_key
from tsr_jax.data.files import locate
from tsr_jax.data.media import drawings
from tsr_jax.data.media.images import UnreadableImageError
from tsr_jax.data.tabular import tables
from tsr_jax.errors import TsrError
from tsr_jax.inference.open_set import UNKNOWN
from tsr_jax.signs import catalogue

CATALOGUE = "catalogue"
_SUFFIXES = files.IMAGE_SUFFIXES | {".svg"}
_DUPLICATE_TOLERANCE = 16
_OTHER_DRAWING_FORMATS = (".eps", ".pdf", ".ai", ".svgz", ".wmf", ".emf", ".dxf")
_log = logging.getLogger(__name__)


@dataclasses.dataclass(frozen=True)
class Drawings:
    """Square drawings with premultiplied alpha. A class may have several."""

    labels: Sequence[str]
    images: UInt8[np.ndarray, "n size size 4"]

    def only(self, classes: Sequence[str]) -> "Drawings":
        kept = np.flatnonzero(class_indices(self.labels, classes) >= 0)
        return Drawings([self.labels[index] for index in kept.tolist()], self.images[kept])


class _LoadedDrawing(NamedTuple):
    label: str
    path: Path
    image: np.ndarray
    blurred: np.ndarray


def load_drawings(source: str, size: int, names: str | None = None) -> Drawings:
    """Reads `catalogue`, `catalogue:STYLE` or a folder, renamed by the table `names`."""
    meanings = read_names(locate(names)) if names else {}
    if source.partition(":")[0] == CATALOGUE:
        drawn = from_catalogue(size, source.partition(":")[2] or "all")
        return Drawings([meanings.get(class_key(x), x) for x in drawn.labels], drawn.images)
    return _read_folder(locate(source), size, meanings)


@functools.lru_cache(maxsize=4)
def from_catalogue(size: int, style: str) -> Drawings:
    labels, documents = zip(*catalogue.signs(style), strict=True)
    return Drawings(labels, render_all(documents, size))


def render_all(documents: Iterable[str], size: int) -> UInt8[np.ndarray, "n size size 4"]:
    rendered = (drawings.trim(drawings.render(document, 2 * size)) for document in documents)
    return np.stack([drawings.to_square(drawing, size) for drawing in rendered])


def read_names(table: Path) -> dict[str, str]:
    """Maps the key of each code to its meaning. A code without a name keeps its own."""
    columns = {"code": ("code", "drawing", "file"), "name": ("name", "meaning", "label")}
    meanings: dict[str, str] = {}
    for line, cells in tables.read_table(table, columns, required=columns):
        code, name = Path(cells["code"]), cells["name"]
        key = class_key(code.stem if code.suffix.lower() in _SUFFIXES else cells["code"])
        if name and class_key(meanings.setdefault(key, name)) != class_key(name):
            raise TsrError(f"{table}, line {line}: {code} has two names; keep one row.")
    return meanings


def _read_folder(folder: Path, size: int, meanings: Mapping[str, str]) -> Drawings:
    listed = _list_folder(folder)
    absent = sorted(meanings.keys() - {class_key(code) for code, _ in listed})
    if absent:
        _log.warning("%s has no drawing for %d codes, such as %s.", folder, len(absent), absent[0])
    kept: list[_LoadedDrawing] = []
    # Of two equal drawings, the one that was given a meaning stays.
    for code, path in sorted(listed, key=lambda entry: class_key(entry[0]) not in meanings):
        try:
            image = drawings.to_square(drawings.read(path), size)
        except UnreadableImageError as error:
            _log.warning("%s is left out: %s.", path, error)
            continue
        label = meanings.get(class_key(code), code)
        if class_key(label) == UNKNOWN:
            raise TsrError(f"{path}: {UNKNOWN} is our answer for no class; rename the drawing.")
        blurred = ndimage.gaussian_filter(image.astype(np.float32), (size / 48, size / 48, 0))
        duplicate = next((x for x in kept if _look_the_same(x.blurred, blurred)), None)
        if duplicate and class_key(duplicate.label) != class_key(label):
            _log.warning("%s is left out: it is the same drawing as %s.", path, duplicate.path)
        else:
            kept.append(_LoadedDrawing(label, path, image, blurred))
    if not kept:
        raise TsrError(f"{folder} has no usable drawing; give a folder of NAME.svg or NAME.png.")
    return Drawings(tuple(x.label for x in kept), np.stack([x.image for x in kept]))


def _look_the_same(one: np.ndarray, other: np.ndarray) -> bool:
    """True for one drawing saved at two sizes. A strided pass rejects most pairs quickly."""
    return all(abs(one[::n, ::n] - other[::n, ::n]).max() < _DUPLICATE_TOLERANCE for n in (8, 1))


def _list_folder(folder: Path) -> list[tuple[str, Path]]:
    if not folder.is_dir():
        raise TsrError(f"{folder} is a file; give a folder of NAME.svg or NAME.png.")
    listed = []
    for entry in files.entries(folder):
        code = entry.name if entry.is_dir() else entry.stem
        paths = files.entries(entry) if entry.is_dir() else [entry]
        usable = [(code, path) for path in paths if path.suffix.lower() in _SUFFIXES]
        if not usable and (entry.is_dir() or entry.suffix.lower() in _OTHER_DRAWING_FORMATS):
            _log.warning("%s is left out: it is not, and does not hold, an SVG or a PNG.", entry)
        listed += usable
    return listed
