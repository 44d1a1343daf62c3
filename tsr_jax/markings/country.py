"""A country's nomenclature and rules, from its data file."""

import dataclasses
import hashlib
import os
from collections.abc import Collection, Iterable, Mapping
from pathlib import Path
from typing import Any, NamedTuple, Self

from tsr_jax.data.tabular.yaml_files import known_keys, read_yaml
from tsr_jax.errors import TsrError

CONTINUOUS, ARROW, UNKNOWN = "LC", "ARROW", "UNK"
CODES = ("fr", "de", "uk", "us")
_ALIASES = {"france": "fr", "germany": "de", "gb": "uk", "usa": "us"}
_MAX_LINES = 30


class Line(NamedTuple):
    dash_m: float
    gap_m: float

    @property
    def may_be_studs(self) -> bool:
        """A stud lights a row or two, and studs are set several metres apart."""
        return self.dash_m < 0.9 and self.gap_m > 3.5

    @property
    def min_dashes(self) -> int:
        """A shorter run between other lines is stray marks, and no line."""
        return 3 if self.dash_m < 10 else 2


class Rules(NamedTuple):
    """The keys under `rules`, which docs/surveying.md describes."""

    next: Mapping[str, tuple[str, ...]] = {}
    announcers: tuple[str, ...] = ()
    announcement_m: float = 0
    beside_continuous: tuple[str, ...] = ()

    def allows(self, before: str, after: str) -> bool:
        return before == after or before not in self.next or after in self.next[before]


@dataclasses.dataclass(frozen=True)
class Country:
    name: str
    lines: Mapping[str, Line]
    rules: Rules | None
    least_rl: float
    time_zones: tuple[str, ...]
    centre: tuple[float, ...]

    @property
    def types(self) -> tuple[str, ...]:
        return (*self.lines, CONTINUOUS, UNKNOWN, ARROW)

    @property
    def fingerprint(self) -> str:
        """A hash of the lines and rules. A checker works for countries with its own fingerprint."""
        content = [(name, *line) for name, line in self.lines.items()], tuple(self.rules or ())
        return hashlib.sha256(repr(content).encode()).hexdigest()[:16]

    def with_only(self, kinds: Collection[str]) -> Self:
        """The country with only those broken lines, and with the rules cut down to them."""

        def kept(names: tuple[str, ...]) -> tuple[str, ...]:
            return tuple(x for x in names if x in kinds or x == CONTINUOUS)

        rules = self.rules and self.rules._replace(
            next={x: kept(self.rules.next[x]) for x in kept(tuple(self.rules.next))},
            announcers=kept(self.rules.announcers),
            beside_continuous=kept(self.rules.beside_continuous),
        )
        lines = {x: self.lines[x] for x in kept(tuple(self.lines))}
        return dataclasses.replace(self, lines=lines, rules=rules)

    def describe(self, kind: str) -> str:
        if kind not in self.lines:
            return kind
        return "{} ({:g} m dashes, {:g} m gaps)".format(kind, *self.lines[kind])


def load_country(given: str | os.PathLike[str]) -> Country:
    """Takes one of `CODES`, or a file."""
    code = _ALIASES.get(os.fspath(given).lower(), os.fspath(given).lower())
    built_in = Path(__file__).with_name("countries") / f"{code}.yaml"
    path = built_in if code in CODES else Path(given).expanduser()
    if not path.is_file():
        raise TsrError(
            f"There is no country {given}; choose from {', '.join(CODES)}, or give a file like "
            "the one in docs/surveying.md."
        )
    keys = [field.name for field in dataclasses.fields(Country)]
    fields = known_keys(path, read_yaml(path), keys)
    try:
        lines = {
            name: Line(**{k: _positive(v) for k, v in known_keys(path, x, Line._fields).items()})
            for name, x in fields["lines"].items()
        }
        if len(lines) > _MAX_LINES or not lines or {CONTINUOUS, ARROW, UNKNOWN} & lines.keys():
            raise ValueError(f"give 1 to {_MAX_LINES} broken lines; LC, ARROW and UNK are built in")
        centre = tuple(map(float, _as_tuple(fields.get("centre", []))))
        if centre and not (len(centre) == 2 and abs(centre[0]) < 85 and abs(centre[1]) <= 180):
            raise ValueError("centre is [latitude, longitude]")
        return Country(
            str(fields.get("name", path.stem)),
            lines,
            _rules(path, fields["rules"], lines) if fields.get("rules") else None,
            _positive(fields.get("least_rl", "100")),
            _as_tuple(fields.get("time_zones", [])),
            centre,
        )
    except (KeyError, ValueError, TypeError, AttributeError) as error:
        cause = f"it lacks {error}" if isinstance(error, KeyError) else error
        raise TsrError(
            f"{path} is not a country ({cause}); docs/surveying.md shows such a file."
        ) from error


def _rules(path: Path, given: Mapping[str, Any], lines: Mapping[str, Line]) -> Rules:
    def names(value: str | Iterable[str], *others: str) -> tuple[str, ...]:
        for name in set(_as_tuple(value)) - {*lines, *others}:
            raise ValueError(f"the rules name {name}, which is not among its lines")
        return _as_tuple(value)

    fields = known_keys(path, given, Rules._fields)
    after = fields.get("next", {})
    return Rules(
        {name: names(after[name], CONTINUOUS) for name in names(list(after), CONTINUOUS)},
        names(fields.get("announcers", [])),
        0 if (length := fields.get("announcement_m", "0")) == "0" else _positive(length),
        names(fields.get("beside_continuous", [])),
    )


def _as_tuple(value: str | Iterable[str]) -> tuple[str, ...]:
    return tuple(map(str.strip, value.split(",") if isinstance(value, str) else value))


def _positive(text: str) -> float:
    if not 0.1 <= (value := float(text.replace(",", "."))) <= 10_000:
        raise ValueError(f"{text} is not from 0.1 to 10,000")
    return value
