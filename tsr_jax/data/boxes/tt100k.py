"""Reads TT100K's `annotations.json`."""

import collections
import functools
from pathlib import Path

from tsr_jax.data import files
from tsr_jax.data.boxes.layout import Layout, mentions, read_json
from tsr_jax.data.boxes.scenes import Annotated, Annotations, Mark, Splits, class_of
from tsr_jax.data.listing import UNDIVIDED
from tsr_jax.errors import TsrError

_EDGES = ("xmin", "ymin", "xmax", "ymax")


def recognises(layout: Layout) -> bool:
    return bool(_files(layout))


def splits(layout: Layout) -> Splits:
    """The images in `other`, which the benchmark leaves out, are in no split."""
    path, *others = _files(layout)
    if others:
        raise TsrError(f"{path} and {others[0]} both hold labels; give one of them as --data.")
    content, finder, parts = read_json(path), files.PathFinder(), collections.defaultdict(list)
    try:
        for key, image in content["imgs"].items():
            origin = f"{path}, image {key}"
            marks = [
                Mark(class_of(x["category"]), [float(x["bbox"][edge]) for edge in _EDGES], origin)
                for x in image.get("objects", ())
            ]
            file = finder.find(path.parent, image["path"]) or path.parent / image["path"]
            split = layout.split_of(layout.root / Path(image["path"]).parent.name)
            parts[split].append(Annotated(file, marks))
        classes = list(map(class_of, content["types"]))
    except (KeyError, TypeError, ValueError, AttributeError, OverflowError) as error:
        raise TsrError(f"{path} is not in TT100K's format ({error!r}); copy it again.") from error
    if len(parts) > 1:
        parts.pop(UNDIVIDED, None)
    return {name: functools.partial(Annotations, part, classes) for name, part in parts.items()}


def _files(layout: Layout) -> list[Path]:
    return [path for path in layout.ending(".json") if mentions(path, "imgs", "types")]
