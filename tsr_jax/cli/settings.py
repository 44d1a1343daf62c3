"""Flags for a recipe's settings and the generator's pictures, which several commands share."""

from collections.abc import Callable
from typing import Any

from absl import flags

from tsr_jax.config import Config
from tsr_jax.detection.recipe import DEFAULT_THRESHOLD
from tsr_jax.signs import recipe

ARTWORK = recipe.ARTWORK
_DEFINERS: dict[type, Callable[..., object]] = {
    int: flags.DEFINE_integer,
    float: flags.DEFINE_float,
    str: flags.DEFINE_string,
}


def define_settings(values: flags.FlagValues, *configs: Config) -> None:
    """A setting that several of them have is described by the first, with the choices of all."""
    leaves = [leaf for config in configs for leaf in config.leaves()]
    for field, default in leaves:
        description = field.metadata["description"]
        choices = (y for x, _ in leaves if x.name == field.name for y in x.metadata["choices"])
        if listed := ", ".join(dict.fromkeys(choices)):
            description += f" One of {listed}."
        if any(x.name == field.name and y != default for x, y in leaves):
            description, default = f"{description} Default: the recipe's.", None
        if field.name not in values:
            _DEFINERS[type(field.default)](field.name, default, description, flag_values=values)


def given_settings(values: flags.FlagValues, *configs: Config) -> dict[str, Any]:
    return given(values, *(name for config in configs for name in config.to_dict()))


def define_artwork(values: flags.FlagValues) -> None:
    flags.DEFINE_string(
        "drawings", None, "A folder of NAME.svg or .png, or catalogue[:STYLE].", values
    )
    flags.DEFINE_string("names", None, "A table from drawings' codes to meanings.", values)
    flags.DEFINE_string("backgrounds", None, "Photos without signs, to go behind drawings.", values)


def define_detector(values: flags.FlagValues) -> None:
    flags.DEFINE_string("model", "detector", "A detector's workdir or file.", values)
    define_classifier(values)
    flags.DEFINE_float("threshold", DEFAULT_THRESHOLD, "The least confidence.", 0.01, 1, values)


def define_classifier(values: flags.FlagValues) -> None:
    flags.DEFINE_string("classifier", None, "A model to name a detector's boxes, or own.", values)


def define_country(values: flags.FlagValues) -> None:
    flags.DEFINE_string("country", None, "fr (the default), de, uk, us, or a file.", values)


def define_checker(values: flags.FlagValues) -> None:
    flags.DEFINE_string("checker", None, "A trained checker of markings, or rules.", values)


def given(values: flags.FlagValues, *names: str) -> dict[str, Any]:
    """Those of the named flags that the user typed."""
    return {name: values[name].value for name in names if values[name].present}
