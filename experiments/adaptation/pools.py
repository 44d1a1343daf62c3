"""Spoilt pools and small labelled sets, made from a training split and written as tables."""

import itertools
import os
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path

import numpy as np
from PIL import Image

from experiments import frame, patches
from tsr_jax.data.class_names import GTSRB, class_indices, distinct_classes
from tsr_jax.data.media.image_cache import decode_all
from tsr_jax.data.readers import open_dataset
from tsr_jax.data.splitting import splits
from tsr_jax.data.tabular import tables
from tsr_jax.signs.inputs import Preprocessing
from tsr_jax.signs.recipe import Architecture

_SIZE = Preprocessing.of(Architecture()).stored_size


def half_garbage(target: str, seed: int) -> Path:
    """Adds a patch of a real road scene for each crop."""

    def rows() -> Iterable[Sequence[str]]:
        paths = _paths(target)
        yield from [("path",), *zip(paths)]
        folder = frame.workdir() / f"garbage_{target}-seed{seed}"
        folder.mkdir(parents=True, exist_ok=True)
        found = patches.sign_free("train", -(-len(paths) // patches.SCENES), seed)
        for number, pixels in enumerate(itertools.islice(found, len(paths))):
            Image.fromarray(pixels).save(folder / f"{number}.jpg", quality=90)
            yield (os.path.abspath(folder / f"{number}.jpg"),)

    return _table(f"half_garbage_{target}", seed, rows)


def half_the_classes(target: str, seed: int) -> Path:
    """Drops half of the classes that are scored, and half of the others."""
    examples = open_dataset(target).read("train").examples
    classes = np.random.default_rng(seed).permutation(distinct_classes(x.label for x in examples))
    kept = set(sorted(classes, key=GTSRB.__contains__)[::2])
    rows = [(os.path.abspath(x.name),) for x in examples if x.label in kept]
    return _table(f"half_the_classes_{target}", seed, lambda: [("path",), *rows])


def part(target: str, share: float, seed: int) -> Path:
    """That share of the tracks."""

    def rows() -> Iterable[Sequence[str]]:
        data = decode_all(open_dataset(target).read("train"), _SIZE)
        groups = splits.group_ids(data)
        order = np.random.default_rng(seed).permutation(np.unique(groups))
        chosen = data.select(np.isin(groups, order[: int(share * len(order))]))
        return [("path",), *((os.path.abspath(x.name),) for x in chosen.examples)]

    return _table(f"part_{share:g}_{target}", seed, rows)


def no_tracks(target: str, seed: int) -> Path:
    """Makes each crop a track of its own."""
    rows = [(path, f"alone{number}") for number, path in enumerate(_paths(target))]
    return _table(f"no_tracks_{target}", seed, lambda: [("path", "track"), *rows])


def labelled(target: str, percent: int, seed: int) -> Path:
    """About that share of the tracks of GTSRB's classes, with the publisher's labels."""

    def rows() -> Iterable[Sequence[str]]:
        data = decode_all(open_dataset(target).read("train"), _SIZE)
        data = data.select(class_indices(data.labels, GTSRB) >= 0)
        chosen = data.select(splits.choose_validation(data, percent / 100, seed))
        return [("path", "label"), *((os.path.abspath(x.name), x.label) for x in chosen.examples)]

    return _table(f"labelled_{percent}_{target}", seed, rows)


def _paths(target: str) -> list[str]:
    return [os.path.abspath(x.name) for x in open_dataset(target).read("train").examples]


def _table(name: str, seed: int, rows: Callable[[], Iterable[Sequence[str]]]) -> Path:
    path = frame.workdir() / f"{name}-seed{seed}.csv"
    if not path.exists():
        tables.write_table(path, rows())
    return path
