"""YAML files that people write."""

from collections.abc import Collection, Mapping
from pathlib import Path
from typing import Any

import yaml

from tsr_jax.data import tables
from tsr_jax.errors import TsrError


def read_yaml(path: Path) -> dict[str, Any]:
    """Leaves every value as text: a class may be named `no` or `030`."""
    try:
        content = yaml.load(tables.read_text(path), yaml.BaseLoader)
    except yaml.YAMLError as error:
        raise TsrError(f"{path} is not YAML ({' '.join(str(error).split())}).") from error
    if not isinstance(content, dict):
        raise TsrError(f"{path} is not YAML with lines of `name: value`.")
    return content


def known_keys(path: Path, given: Mapping[str, Any], known: Collection[str]) -> dict[str, Any]:
    """Takes keys in any letter case, and refuses a misspelt one."""
    lowered = {key.lower(): value for key, value in given.items()}
    for key in lowered.keys() - set(known):
        raise TsrError(f"{path}: there is no key {key}; choose from {', '.join(known)}.")
    return lowered
