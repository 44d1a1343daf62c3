"""Flags that a command cannot do without."""

from absl import flags


def require(values: flags.FlagValues, *names: str) -> None:
    for name in names:
        if not values[name].value:
            raise flags.Error(f"--{name} is required")
