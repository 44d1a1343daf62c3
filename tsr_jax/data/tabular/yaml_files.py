"""Reads a user's YAML file, refusing duplicate keys and runaway aliases."""

import collections
from collections.abc import Collection, Hashable, Mapping
from pathlib import Path
from typing import Any

import yaml

from tsr_jax import storage
from tsr_jax.data.tabular.text_files import read_text
from tsr_jax.errors import TsrError

MAX_MIB, _MAX_DEPTH, _MAX_ALIASES = 1, 20, 10


class _Loader(yaml.BaseLoader):
    def construct_mapping(
        self, node: yaml.MappingNode, deep: bool = False
    ) -> dict[Hashable, object]:
        keys = collections.Counter(x.value for x, _ in node.value if isinstance(x.value, str))
        for key in (key for key, count in keys.items() if count > 1):
            raise yaml.YAMLError(f"{key} is given twice; keep one")
        return super().construct_mapping(node, deep)


def read_yaml(path: Path) -> dict[str, Any]:
    """Leaves every value as text: a class may be named `no` or `030`."""
    storage.check_size(path, MAX_MIB, "a YAML file")
    try:
        text = read_text(path)
        _check_nesting(path, text)
        content = yaml.load(text, _Loader)
    except yaml.YAMLError as error:
        raise TsrError(f"{path} is not YAML ({' '.join(str(error).split())}).") from error
    if not isinstance(content, dict):
        raise TsrError(f"{path} is not YAML with lines of `name: value`.")
    return content


def _check_nesting(path: Path, text: str) -> None:
    """Guards against nested aliases, with which a short file expands to a vast one."""
    depth = aliases = 0
    for event in yaml.parse(text, _Loader):
        depth += isinstance(event, yaml.CollectionStartEvent)
        depth -= isinstance(event, yaml.CollectionEndEvent)
        aliases += isinstance(event, yaml.AliasEvent)
        if depth > _MAX_DEPTH or aliases > _MAX_ALIASES:
            raise TsrError(
                f"{path}: over the limit of {_MAX_DEPTH} levels or {_MAX_ALIASES} aliases; "
                "write it out plainly."
            )


def known_keys(path: Path, given: Mapping[str, Any], known: Collection[str]) -> dict[str, Any]:
    """Takes keys in any letter case, and refuses a misspelt one."""
    lowered = {key.lower(): value for key, value in given.items()}
    for key in lowered.keys() - set(known):
        raise TsrError(f"{path}: there is no key {key}; choose from {', '.join(known)}.")
    return lowered
