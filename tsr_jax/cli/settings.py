"""Flags for a recipe's settings and the generator's pictures, which several commands share."""

import itertools
from typing import Any

from absl import flags

from tsr_jax.config import Config

ARTWORK = ("drawings", "names", "backgrounds")
_DEFINERS: dict[type, Any] = {
    int: flags.DEFINE_integer,
    float: flags.DEFINE_float,
    str: flags.DEFINE_string,
}


def define_settings(values: flags.FlagValues, *configs: Config) -> None:
    """A setting that several of them have is described by the first."""
    for field, default in itertools.chain.from_iterable(config.leaves() for config in configs):
        description = field.metadata["description"]
        if choices := field.metadata["choices"]:
            description += f" One of {', '.join(choices)}."
        if field.name not in values:
            _DEFINERS[type(default)](field.name, default, description, flag_values=values)


def given_settings(values: flags.FlagValues, *configs: Config) -> dict[str, Any]:
    return given(values, *(name for config in configs for name in config.to_dict()))


def define_artwork(values: flags.FlagValues) -> None:
    flags.DEFINE_string(
        "drawings", None, "A folder of NAME.svg or .png, or catalogue[:STYLE].", values
    )
    flags.DEFINE_string("names", None, "A table from drawings' codes to meanings.", values)
    flags.DEFINE_string("backgrounds", None, "Photos without signs, to go behind drawings.", values)


def given(values: flags.FlagValues, *names: str) -> dict[str, Any]:
    """Those of the named flags that the user typed."""
    return {name: values[name].value for name in names if values[name].present}
