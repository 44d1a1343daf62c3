"""Parses the units in headings, and gives their conversion factors.

A `Scale` gives the factor for a unit's text, or `None` if that is no unit of its quantity.
"""

import functools
import math
import re
import unicodedata
from collections.abc import Callable, Iterable, Mapping

from tsr_jax.errors import TsrError

Scale = Callable[[str], float | None]
FOOT_M = 0.3048

_METRE = "met(er[sn]?|res?|ros?|ri)"
_METRES = {
    f"m|mtrs?|м|{_METRE}": 1,
    f"kms?|км|(k|qu|ch)ilo{_METRE}": 1000,
    f"hm|he[ck]to{_METRE}": 100,
    f"dm|de[cz]i{_METRE}": 0.1,
    f"cm|[cz]enti{_METRE}": 0.01,
    f"mm|mill?i{_METRE}": 0.001,
    "'|ft|feet|foot|pi|pieds?|fuss|pies|pes|piedi|voet": FOOT_M,
    "yds?|yards?|yardas?|verges?": 3 * FOOT_M,
    "mi|miles?|milles?|meilen?|millas?|milhas?|migli[ao]|mijl": 5280 * FOOT_M,
    "in|inch|inches|pouces?|zoll|pulgadas?": FOOT_M / 12,
}
_CANDELA = "(cd|candelas?)"
_PER_AREA = r"(per|sq)*(m|meter|metre)[12]?"
# A square foot under a foot-candle takes a lumen, as a square metre under a lux does.
_PER_LUMEN = r"((per|sq)*(m|meter|metre|lx|lux)[12]?){0,2}|((per|sq)*(ft|fc)[12]?){2}"
_MCD = {f"(m|milli){_CANDELA}({_PER_LUMEN})": 1, f"{_CANDELA}({_PER_LUMEN})": 1000}
_CD_M2 = {
    f"{_CANDELA}({_PER_AREA})?|nits?|nt": 1,
    f"(m|milli){_CANDELA}({_PER_AREA})?": 0.001,
    f"k{_CANDELA}({_PER_AREA})?": 1000,
    "fl|ftl|footlamberts?": 1 / math.pi / FOOT_M**2,
}
_DEGREES = {
    "(dd|dec|decimal|dezimal)?(°|deg|degrees?|degres?|grados?)?(decimaux|[ne])?(wgs84)?": 1,
    "rad|radians?": 180 / math.pi,
    "gon": 0.9,
}
_SECONDS = {
    "s|secs?|se[ck][ou]nd(s|es?|en)?": 1,
    "ms|msecs?|millise[ck][ou]nd(s|es?|en)?": 1e-3,
    "[uμ]s|microseconds?": 1e-6,
    "ns|nanoseconds?": 1e-9,
    "mins?|minute[sn]?": 60,
    "h|hrs?|hours?|heures?|stunden?": 3600,
}
# Brackets around a number alone hold a channel, and no unit.
_BRACKETS = re.compile(r"[(\[](?!\d+[)\]])(.*[)\]]|.*)", re.DOTALL)
_NO_UNIT = " -–()[]"


def words(text: str) -> list[str]:
    """Splits a text into lower-case words without accents: `RawDist2` gives raw, dist and 2."""
    bare = "".join(x for x in unicodedata.normalize("NFKD", text) if not unicodedata.combining(x))
    spaced = re.sub(r"(?<=[a-z]{2})(?=[A-Z])", " ", bare)
    return re.findall(r"[^\W\d_]+|\d+|°|'$", spaced.casefold())


@functools.lru_cache(4096)
def split(heading: str) -> tuple[str, str]:
    """The heading without its brackets, as one plain word, and what the brackets hold."""
    brackets = _BRACKETS.search(heading)
    return "".join(words(_BRACKETS.sub(" ", heading))), brackets[1].strip(")] ") if brackets else ""


def _look_up(factors: Mapping[str, float], text: str) -> float | None:
    key = "".join(words(text))
    if not key or len(key) > 40:
        return None
    return next((y for x, y in factors.items() if re.fullmatch(f"(in|en)?({x})", key)), None)


mcd = functools.partial(_look_up, _MCD)
cd_m2 = functools.partial(_look_up, _CD_M2)
degrees = functools.partial(_look_up, _DEGREES)
seconds = functools.partial(_look_up, _SECONDS)


def metres(text: str) -> float | None:
    """Also finds the unit in `miles from the start`, but takes no factor, as in `100 ft`."""
    each = words(text)
    each = [x for x in each[:-1] if x != "in"] + each[-1:]
    found = {_look_up(_METRES, x) for x in each} - {None}
    return found.pop() if len(found) == 1 and not any(x.isdigit() for x in each) else None


def suffix(heading: str, stem: str, scale: Scale) -> str | None:
    """The unit after the stem, as in `dist_ft`, or "". `None` is for some other heading."""
    name = split(heading)[0]
    rest = name[len(stem) :]
    return rest if name.startswith(stem) and (not rest or scale(rest)) else None


def in_heading(heading: str, scale: Scale, stems: Iterable[str] = ()) -> list[str]:
    """The candidates for its unit: whatever is in brackets, and a unit that ends its name."""
    brackets, each = split(heading)[1], words(heading)
    ends = [suffix(heading, x, scale) or "" for x in stems]
    if not brackets and not any(ends):
        tails = (" ".join(each[x:]) for x in range(scale is not metres, len(each)))
        ends = [next(filter(scale, tails), "")]
    return [x for x in (brackets, *ends) if is_stated(x)]


def is_stated(text: str) -> bool:
    return bool(text.strip(_NO_UNIT))


def factor_of(
    origin: str, stated: Iterable[str], scale: Scale, mapped: str | None, how: str
) -> float:
    """The conversion factor on which all the units given for a column agree, or 1 if none is.

    Args:
        origin: The file and column, for a message.
        stated: The units in headings and under them.
        scale: The quantity's look-up.
        mapped: The unit in the user's mapping. With it, unknown units in `stated` are ignored.
        how: The remedy for an unknown unit.
    """
    factors = {x: scale(x) for x in (*stated, mapped or "") if is_stated(x)}
    for text in (x for x, factor in factors.items() if factor is None and not mapped):
        raise TsrError(f"{origin}: the unit {text[:40]!r} is not known; {how}.")
    texts = {factor: x for x, factor in factors.items() if factor}
    if len(texts) > 1:
        raise TsrError(
            f"{origin} is said to be in {' and in '.join(texts.values())}; "
            f"correct the heading{', or the mapping' if mapped else 's'}."
        )
    return next(iter(texts), 1)
