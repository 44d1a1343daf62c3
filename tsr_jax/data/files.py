"""Finds and lists files, skipping system files and ignoring letter case."""

import collections
import logging
import os
import re
import unicodedata
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

from tsr_jax.errors import TsrError

IMAGE_SUFFIXES = frozenset(
    {".jpg", ".jpeg", ".jpe", ".jfif", ".png", ".ppm", ".pgm", ".pnm", ".webp", ".bmp"}
    | {".tif", ".tiff", ".gif", ".avif", ".heic", ".heif", ".hif"}
)
_SYSTEM_FOLDERS = ("__MACOSX", "@eaDir", "__pycache__")
# These hold no picture. Anything else may, such as a raw photo or a 360-degree video.
_SIDECARS = frozenset(
    """.txt .csv .tsv .xlsx .json .geojson .xml .xmp .yaml .yml .md .html .gpx .kml .nmea .srt .log
    .ini .db .aae""".split()
)
_log = logging.getLogger(__name__)


def fold(text: str) -> str:
    """The same string for every letter case and Unicode spelling of a name."""
    return unicodedata.normalize("NFC", text).casefold()


def natural_order(text: str) -> tuple[list[str | int], str]:
    """A sort key that puts 9 before 10."""
    parts = re.split(r"(\d{1,18})", fold(text))
    return [int(part) if index % 2 else part for index, part in enumerate(parts)], text


def is_visible(name: str) -> bool:
    return name[0] != "." and name not in _SYSTEM_FOLDERS


def _listed(folder: Path, *, only_folders: bool = False) -> list[tuple[str, bool]]:
    """The visible names in natural order, each with whether it is a folder."""
    with os.scandir(folder) as listed:
        named = ((x.name, x.is_dir()) for x in listed if is_visible(x.name))
        wanted = (x for x in named if x[1] or not only_folders)
        return sorted(wanted, key=lambda x: natural_order(x[0]))


def entries(folder: Path) -> list[Path]:
    return [folder / name for name, _ in _listed(folder)]


def subfolders(folder: Path) -> list[Path]:
    return [folder / name for name, _ in _listed(folder, only_folders=True) if not is_image(name)]


def is_image(path: str | Path) -> bool:
    return os.path.splitext(path)[1].lower() in IMAGE_SUFFIXES


def find_images(folder: Path) -> Iterator[Path]:
    return find_files(folder, is_image)


def find_files(folder: Path, wanted: Callable[[Path], bool]) -> Iterator[Path]:
    return filter(wanted, (home / name for home, name in walk(folder)))


def walk(folder: Path, _above: frozenset[Path] = frozenset()) -> Iterator[tuple[Path, str]]:
    """The folder and name of every file under one, in order. Follows symlinks, but not cycles.

    Names stay text, since Python 3.12 never frees one that has been part of a `Path`.
    """
    real = folder.resolve()
    if real in _above:
        return
    for name, is_folder in _listed(folder):
        if is_folder:
            yield from walk(folder / name, _above | {real})
        else:
            yield folder, name


def supported(
    found: Iterable[tuple[Path, str]], is_read: Callable[[str], bool] = is_image
) -> Iterator[tuple[Path, str]]:
    """Filters a `walk` by `is_read`. At the end, warns of skipped files that may hold pictures."""
    firsts: dict[str, Path] = {}
    counts: collections.Counter[str] = collections.Counter()
    for home, name in found:
        if is_read(name):
            yield home, name
        elif (suffix := os.path.splitext(name)[1].lower()) not in _SIDECARS:
            firsts.setdefault(suffix, home / name)
            counts[suffix] += 1
    for suffix, first in firsts.items():
        more = f", nor {counts[suffix] - 1:,} more like it" if counts[suffix] > 1 else ""
        _log.warning("%s is not read%s: this command does not take that kind of file.", first, more)


def images_at(given: str | os.PathLike[str]) -> Iterator[Path]:
    """The file itself, or the images under a folder, which must have some."""
    path = Path(os.path.expanduser(given))
    if not os.path.isdir(path):
        return iter([path])
    if not any(find_images(path)):
        raise TsrError(f"{path} holds no images; give a folder of JPEG, PNG or PPM files.")
    return (home / name for home, name in supported(walk(path)))


def locate(name: str) -> Path:
    for base in (Path(), Path(os.environ.get("TSR_DATA", "")).expanduser()):
        path = base / Path(name).expanduser()
        if name and path.exists():
            return path
    raise TsrError(
        f"{name}: no such folder or file; give its path, or set TSR_DATA to the folder above it."
    )


def read_head(path: Path, count: int) -> bytes:
    """A file's first bytes, to sniff its format. Without NULs and BOM, UTF-16 reads as ASCII."""
    with path.open("rb") as file:
        return file.read(count).replace(b"\0", b"").lstrip(b"\xff\xfe")


class PathFinder:
    """Resolves paths typed on systems that ignore letter case or use backslashes."""

    def __init__(self) -> None:
        self._listings: dict[Path, dict[str, Path]] = {}

    def find(self, base: Path, typed: str) -> Path | None:
        """The file or folder that `typed` means, seen from `base`, if there is one."""
        relative = Path(typed.replace("\\", "/"))
        if os.path.exists(base / relative):
            return base / relative
        path = base
        for part in relative.parts:
            path = path / part if os.path.exists(path / part) else self._other_case(path, part)
        return path if os.path.exists(path) else None

    def _other_case(self, folder: Path, name: str) -> Path:
        if folder not in self._listings:
            listed = entries(folder) if os.path.isdir(folder) else []
            self._listings[folder] = {fold(entry.name): entry for entry in listed}
        return self._listings[folder].get(fold(name), folder / name)
