"""Parses the JSON and XML of label files, and the fields that several formats share."""

import contextlib
import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

from tsr_jax import storage
from tsr_jax.data import files
from tsr_jax.data.splitting.split_names import split_in
from tsr_jax.errors import TsrError


def has_keys(path: Path, *keys: str) -> bool:
    """Whether a JSON file has these keys somewhere, found without parsing it."""
    storage.check_size(path, 1024, "a label file")
    content = files.read_head(path, path.stat().st_size)
    return all(f'"{key}"'.encode() in content for key in keys)


def read_json(path: Path) -> Any:
    try:
        return json.loads(path.read_bytes())
    except ValueError as error:
        raise TsrError(f"{path} is not whole JSON ({error}); export it again.") from error
    except RecursionError as error:
        raise TsrError(f"{path} is nested hundreds of levels deep; export it again.") from error


def read_xml(path: Path, max_mib: int) -> ElementTree.Element:
    storage.check_size(path, max_mib, "a label file")
    return ElementTree.fromstring(path.read_bytes().lstrip())


@contextlib.contextmanager
def in_format(path: Path, name: str) -> Iterator[None]:
    """Turns any error from parsing a file's fields into a `TsrError` that names the file."""
    faults = (LookupError, TypeError, ValueError, AttributeError, OverflowError)
    try:
        yield
    except (*faults, ElementTree.ParseError) as error:
        raise TsrError(f"{path} is not in {name}'s format ({error!r}); export it again.") from error


def class_name(value: object) -> str:
    """A class name from a JSON value, which may be a number or null."""
    return "" if value is None else str(value).strip()


def size_of(width: float | str | None, height: float | str | None) -> tuple[float, float] | None:
    size = float(width or 0), float(height or 0)
    return size if min(size) > 0 else None


def split_field(value: object, origin: str) -> str | None:
    """Parses a split field. CVAT writes `default` when none is set."""
    typed = class_name(value)
    if (split := split_in(typed)) or typed.lower() in ("", "default"):
        return split
    raise TsrError(f"{origin}: the split is {typed!r}; use train, validation or test.")
