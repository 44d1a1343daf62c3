"""Frozen dataclasses as configuration: declared, checked, overridden and stored in one way.

A recipe is a tree of `Config` dataclasses. Its leaves have unique names, so that one flat name
serves as the flag, the Python keyword and the key in a stored model.
"""

import dataclasses
import difflib
import math
import numbers
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, Self, TypeVar

from tsr_jax.errors import TsrError

T = TypeVar("T")


def setting(
    default: T,
    description: str,
    *,
    within: tuple[float, float] = (0, math.inf),
    choices: Sequence[str] = (),
    affects_result: bool = True,
    run_time: bool = False,
    searchable: bool = True,
) -> T:
    """Declares a leaf.

    Args:
        default: Its value, which also sets its type.
        description: The help of its flag.
        within: The bounds of a number.
        choices: The values that text may have.
        affects_result: If not, it may change when a run resumes.
        run_time: Whether one compiled step serves all of its values.
        searchable: Whether trials that differ in it can be compared.
    """
    metadata: dict[str, object] = {"description": description, "within": within, "choices": choices}
    metadata |= {"run_time": run_time, "searchable": searchable and affects_result}
    return dataclasses.field(default=default, metadata=metadata, compare=affects_result)


@dataclasses.dataclass(frozen=True)
class Config:
    """A group of settings, checked when it is made."""

    def __post_init__(self) -> None:
        for field in dataclasses.fields(self):
            if field.metadata:
                object.__setattr__(self, field.name, _checked(field, getattr(self, field.name)))

    def leaves(self) -> Iterator[tuple[dataclasses.Field[Any], Any]]:
        """Every setting in the tree, with its value."""
        for field in dataclasses.fields(self):
            value = getattr(self, field.name)
            if isinstance(value, Config):
                yield from value.leaves()
            else:
                yield field, value

    def to_dict(self) -> dict[str, Any]:
        return {field.name: value for field, value in self.leaves()}

    def terms(self) -> dict[str, Any]:
        """The settings that must stay as they are when a run resumes."""
        return {field.name: value for field, value in self.leaves() if field.compare}

    def check_names(self, names: Iterable[str]) -> None:
        known = self.to_dict()
        for name in names - known.keys():
            close = difflib.get_close_matches(name, known, n=1)
            remedy = f"did you mean {close[0]}?" if close else "see `tsr train --helpfull`."
            raise TsrError(f"The recipe has no setting {name}; {remedy}")

    def override(self, values: Mapping[str, object]) -> Self:
        """A copy with the named settings changed, wherever they are in the tree."""
        self.check_names(values)
        changed: dict[str, Any] = {}
        for field in dataclasses.fields(self):
            value = getattr(self, field.name)
            if isinstance(value, Config):
                inner = value.to_dict().keys() & values.keys()
                changed[field.name] = value.override({name: values[name] for name in inner})
            elif field.name in values:
                changed[field.name] = values[field.name]
        return dataclasses.replace(self, **changed)


def changes(stored: Mapping[str, object], wanted: Mapping[str, object], *configs: Config) -> str:
    """Lists for the user how a stored run differs from the one asked for. Empty if it does not.

    A setting of the `configs` that is newer than the run counts as having had its default.
    """
    stored = {field.name: field.default for x in configs for field, _ in x.leaves()} | dict(stored)
    return "; ".join(
        f"{name}={stored.get(name)}, not {value}"
        for name, value in wanted.items()
        if stored.get(name) != value
    )


def _checked(field: dataclasses.Field[Any], value: Any) -> Any:
    kind: Any = type(field.default)
    accepted = {int: numbers.Integral, float: numbers.Real}.get(kind, kind)
    if not isinstance(value, accepted) or isinstance(value, bool) != (kind is bool):
        raise TsrError(f"{field.name} must be of type {kind.__name__}, not {value!r}.")
    choices = field.metadata["choices"]
    if choices and value not in choices:
        raise TsrError(f"{field.name} must be one of {', '.join(choices)}, not {value!r}.")
    low, high = field.metadata["within"]
    if kind in (int, float) and not (math.isfinite(value) and low <= value <= high):
        bounds = f"at least {low}" if math.isinf(high) else f"from {low} to {high}"
        raise TsrError(f"{field.name} must be a finite number, {bounds}, not {value}.")
    return kind(value)
