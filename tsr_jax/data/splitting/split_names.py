"""Parses the split from a name such as `train2017`, `val_images` or `TestSet`."""

import re
from collections.abc import Iterable

from tsr_jax.data.files import fold
from tsr_jax.data.listing import split_name

# Words that say what a folder or a file holds, and nothing of which part of the data it is.
IMAGE_WORDS = frozenset(
    "image images img imgs jpegimages jpeg jpg jpgs png photos pictures frames".split()
)
LABEL_WORDS = frozenset(
    "label labels annotation annotations annot ann anno annos xml xmls json jsons txt gt".split()
)
_GENERAL_WORDS = frozenset(
    "set sets data dataset list files ids split splits final obj crops signs part a b".split()
)
_PLAIN = IMAGE_WORDS | LABEL_WORDS | _GENERAL_WORDS
_OTHER_SPELLINGS = {
    "train": ("trainval", "训练集"),
    "validation": ("minival", "验证集"),
    "test": ("eval", "evaluation", "holdout", "测试集"),
}
_ENDING = re.compile(f"(?<=...)({'|'.join(sorted(x for x in _PLAIN if len(x) > 2))})$")


def words(name: str) -> list[str]:
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name)
    return re.findall(r"[^\W\d_]+", fold(spaced))


def split_in(name: str) -> str | None:
    """The split that any word of a name gives. `train_val` trains, and `train_test` is neither."""
    named = words(name)
    found = {_split(x) for x in named if x != "dev" or is_plain(name)} - {None}
    if "test" in found:
        return None if "train" in found else "test"
    return min(filter(None, found), default=None)


def is_plain(name: str) -> bool:
    """Whether all of a name's words are for a split or a kind of file, unlike `train_crossing`."""
    named = words(name)
    return bool(named) and all(x in _PLAIN or _split(x) for x in named)


def plain_split(name: str) -> str | None:
    return split_in(name) if is_plain(name) else None


def innermost_split(names: Iterable[str]) -> str | None:
    """The split of the deepest folder, preferring plain names: `test/train_station` is test."""
    inwards = list(names)[::-1]
    return next(filter(None, (*map(plain_split, inwards), *map(split_in, inwards))), None)


def _split(word: str) -> str | None:
    stem = _ENDING.sub("", word)
    others = (name for name, ways in _OTHER_SPELLINGS.items() if stem in ways)
    return split_name(stem) or next(others, None)
