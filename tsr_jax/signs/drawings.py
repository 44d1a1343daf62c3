"""A set of drawings with their class names: a user's folder, or the catalogue."""

import dataclasses
import logging
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

import numpy as np
from jaxtyping import UInt8

from tsr_jax.data import drawings, files, tables
from tsr_jax.data.class_names import class_key
from tsr_jax.data.images import UnreadableImageError
from tsr_jax.data.readers import locate
from tsr_jax.errors import TsrError
from tsr_jax.signs import catalogue

CATALOGUE = "catalogue"
_SUFFIXES = files.IMAGE_SUFFIXES | {".svg"}
_log = logging.getLogger(__name__)


@dataclasses.dataclass(frozen=True)
class Drawings:
    """Square drawings with premultiplied alpha. A class may have several."""

    labels: Sequence[str]
    images: UInt8[np.ndarray, "n size size 4"]


def load_drawings(source: str, size: int, names: str | None = None) -> Drawings:
    """Reads `catalogue`, `catalogue:STYLE` or a folder, renamed by the table `names`."""
    meanings = read_names(locate(names)) if names else {}
    if source.partition(":")[0] == CATALOGUE:
        labels, documents = zip(*catalogue.signs(source.partition(":")[2] or "all"), strict=True)
        renamed = [meanings.get(class_key(label), label) for label in labels]
        return Drawings(renamed, render_all(documents, size))
    return _read_folder(locate(source), size, meanings)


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
    kept: dict[bytes, tuple[str, Path, np.ndarray]] = {}
    # Of two equal drawings, the one that was given a meaning stays.
    for code, path in sorted(listed, key=lambda entry: class_key(entry[0]) not in meanings):
        try:
            image = drawings.to_square(drawings.read(path), size)
        except UnreadableImageError as error:
            _log.warning("%s is left out: %s.", path, error)
            continue
        label = meanings.get(class_key(code), code)
        first_label, first, _ = kept.setdefault(image.tobytes(), (label, path, image))
        if class_key(first_label) != class_key(label):
            _log.warning("%s is left out: it is the same drawing as %s.", path, first)
    if not kept:
        raise TsrError(f"{folder} has no usable drawing; give a folder of NAME.svg or NAME.png.")
    labels, _, images = zip(*kept.values(), strict=True)
    return Drawings(labels, np.stack(images))


def _list_folder(folder: Path) -> list[tuple[str, Path]]:
    if not folder.is_dir():
        raise TsrError(f"{folder} is a file; give a folder of NAME.svg or NAME.png.")
    listed = []
    for entry in files.entries(folder):
        code, paths = (
            (entry.name, files.entries(entry)) if entry.is_dir() else (entry.stem, [entry])
        )
        listed += [(code, path) for path in paths if path.suffix.lower() in _SUFFIXES]
    return listed
