"""Rewrites the CSS that resvg would draw as black: `var()`, and colours such as `oklab()`."""

import collections
import itertools
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from xml.etree.ElementTree import Element

import tinycss2
from coloraide import Color
from tinycss2 import parse_component_value_list, serialize
from tinycss2.ast import Declaration, Node

_COLOURED = frozenset("fill stroke color stop-color flood-color lighting-color".split())
_MAX_LOOKUPS = 100  # For one value. Variables may refer to each other in a circle.

Variables = Mapping[str, set[str]]


def resolve_colours(root: Element) -> None:
    """Changes the tree in place, and only where resvg would go wrong.

    Raises:
        ValueError: If a colour cannot be worked out.
    """
    variables: dict[str, set[str]] = collections.defaultdict(set)

    def collect(name: str, value: str) -> str:
        if name.startswith("--"):
            variables[name].add(value.strip())
        return value

    _rewrite(root, collect)
    _rewrite(root, lambda name, value: _resolved(name, value, variables))


def _rewrite(root: Element, change: Callable[[str, str], str]) -> None:
    """Passes each property through `change`, be it an attribute, inline or in a style sheet."""

    def declarations(text: str | Sequence[Node]) -> str:
        parsed = tinycss2.parse_blocks_contents(text)
        found = [x for x in parsed if isinstance(x, Declaration)]
        old = [serialize(x.value) for x in found]
        new = [change(x.name, value) for x, value in zip(found, old, strict=True)]
        if new == old:
            return text if isinstance(text, str) else serialize(text)
        pairs = zip(found, new, strict=True)
        return ";".join(f"{x.name}:{y}{' !important' * x.important}" for x, y in pairs if y)

    for element in root.iter():
        for name, value in element.attrib.items():
            element.set(name, declarations(value) if name == "style" else change(name, value))
        if element.tag.rpartition("}")[2] == "style":
            rules = _rules(tinycss2.parse_stylesheet(element.text or ""))
            texts = (f"{serialize(x.prelude)}{{{declarations(x.content)}}}" for x in rules)
            element.text = "".join(texts)


def _rules(sheet: Sequence[Node]) -> Iterator[Node]:
    """resvg skips all at-rules. Those for any screen apply, and a dark theme's do not."""
    for rule in sheet:
        if rule.type == "qualified-rule":
            yield rule
        elif rule.type == "at-rule" and rule.content:
            media = set(re.findall(r"[\w(]+", serialize(rule.prelude).lower())) - {"only", "print"}
            keyword = rule.lower_at_keyword
            is_for_screens = keyword == "media" and media and media <= {"screen", "all"}
            if is_for_screens or keyword in ("layer", "supports"):
                yield from _rules(tinycss2.parse_rule_list(rule.content))


def _resolved(name: str, value: str, variables: Variables) -> str:
    if name.startswith("--"):
        return ""  # resvg skips the rest of a rule from a variable on.
    if name.endswith("href") or "(" not in value:
        return value
    if "var(" in value.lower():
        lookups = iter(range(_MAX_LOOKUPS))
        value = _substituted(parse_component_value_list(value), variables, lookups)
    if name.lower() not in _COLOURED:
        return value
    return "".join(map(_in_srgb, parse_component_value_list(value))).strip()


def _substituted(tokens: Sequence[Node], variables: Variables, lookups: Iterator[int]) -> str:
    parts = []
    for token in tokens:
        if token.type != "function":
            parts.append(token.serialize())
        elif token.lower_name != "var":
            parts.append(f"{token.name}({_substituted(token.arguments, variables, lookups)})")
        else:
            name, _, fallback = (x.strip() for x in serialize(token.arguments).partition(","))
            values = variables.get(name) or {fallback} - {""}
            if len(values) != 1 or next(lookups, None) is None:
                raise ValueError(f"the CSS variable {name} has no single value; write it out")
            parts.append(_substituted(parse_component_value_list(*values), variables, lookups))
    return "".join(parts)


def _in_srgb(token: Node) -> str:
    text = token.serialize()
    if token.type != "function" or token.lower_name == "url":
        return text
    if token.lower_name in ("rgb", "rgba", "hsl", "hsla") and "," in text:
        return text
    if token.lower_name == "icc-color":  # SVG 1.1 puts the sRGB colour before it.
        return ""
    if token.lower_name == "light-dark":
        light = itertools.takewhile(lambda x: x != ",", token.arguments)
        return "".join(map(_in_srgb, light))
    try:
        return Color(text).convert("srgb").to_string(hex=True)
    except ValueError:
        raise ValueError(f"the colour {text[:60]} is not understood; write it as #rrggbb") from None
