"""What a reader gives: the labelled images of each split, named but not yet decoded."""

import dataclasses
import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Generic, NamedTuple, TypeVar

from tsr_jax.data.files import fold
from tsr_jax.data.media.images import ImageSource
from tsr_jax.errors import TsrError

Split = TypeVar("Split")
UNDIVIDED = "all"
_SPLIT_SPELLINGS = {
    "train": ("train", "training"),
    "validation": ("validation", "valid", "val", "dev"),
    "test": ("test", "testing"),
}


def split_name(typed: str) -> str | None:
    """`train`, `validation` or `test`, if the text is a spelling of one."""
    return next((name for name, ways in _SPLIT_SPELLINGS.items() if fold(typed) in ways), None)


class Example(NamedTuple):
    """One labelled image.

    Attributes:
        name: The file's path, or a record's place in its data set.
        label: The class.
        track: Equal for pictures of one physical sign, and empty where that is not known.
    """

    name: str
    label: str
    track: str = ""


@dataclasses.dataclass(frozen=True)
class Listing:
    """The examples of one split. Each one's name is the path of its file.

    Attributes:
        tracks_withheld: The images come in tracks, but the publisher does not say which.
    """

    examples: Sequence[Example]
    tracks_withheld: bool = False

    def source(self, index: int) -> ImageSource:
        return self.examples[index].name

    def stamps(self) -> Iterator[str]:
        """Strings that change when any image does, found without reading the images."""
        return (file_stamp(example.name) for example in self.examples)


def file_stamp(path: str) -> str:
    try:
        status = os.stat(path)
    except (OSError, ValueError):
        return f"{path} is missing"
    return f"{os.path.abspath(path)} {status.st_size} {status.st_mtime_ns} {status.st_ctime_ns}"


Splits = Mapping[str, Callable[[], Listing]]


@dataclasses.dataclass(frozen=True)
class LazySplits(Generic[Split]):
    """Splits are read on demand, so that training never opens the test split.

    Attributes:
        name: What the user called it.
        splits: A reader for each split. Data without splits has one, under `UNDIVIDED`.
    """

    name: str
    splits: Mapping[str, Callable[[], Split]]

    def resolve(self, split: str) -> str:
        """The key in `splits` for a split's name. Data without splits matches any split."""
        name = split_name(split) or split
        if name in self.splits:
            return name
        if UNDIVIDED in self.splits and split_name(split):
            return UNDIVIDED
        raise TsrError(f"{self.name} has no {split} split, only: {', '.join(self.splits)}.")


class Dataset(LazySplits[Listing]):
    def read(self, split: str) -> Listing:
        name = self.resolve(split)
        listing = self.splits[name]()
        if not listing.examples:
            where = self.name if name == UNDIVIDED else f"The {name} split of {self.name}"
            raise TsrError(f"{where} has no labelled images; see docs/data.md for the layouts.")
        return listing
