"""Searches a recipe's settings, and trains with the ones that it chooses."""

from collections.abc import Mapping, Sequence
from typing import Any

from tsr_jax.errors import TsrError
from tsr_jax.jobs.training import plan_training
from tsr_jax.search.space import Range, parse_ranges
from tsr_jax.storage import Location
from tsr_jax.training.tuning_config import MARGIN_SPACE, Tuning
from tsr_jax.training.tuning_runner import Tuned, run_tuning
from tsr_jax.training.workdir import Workdir

SpaceSpec = str | Mapping[str, Sequence[float | str]]


def tune(
    workdir: Location,
    data: Location | None = None,
    *,
    space: SpaceSpec = MARGIN_SPACE,
    final: bool = True,
    **settings: Any,
) -> Tuned:
    """Runs a search in a workdir, or resumes it or adds trials there.

    Args:
        workdir: A new folder, or that of the same search.
        data: As for `train`. Its test split is never read.
        space: Text such as `m2=0:0.5,learning_rate=1e-4:1e-2:log`, or a mapping from each
            setting to `(low, high)` or `(low, high, "log")`.
        final: Whether to train in full with the chosen settings.
        **settings: `trials`, `trial_steps`, `shared_warmup`, `sampler`, `workers`, and whatever
            `train` takes.
    """
    own = {name: settings.pop(name) for name in Tuning().to_dict() if name in settings}
    kind, plan = plan_training(data, **settings)
    return run_tuning(kind, plan, Workdir.at(workdir), _ranges(space), own, final=final)


def _ranges(space: SpaceSpec) -> list[Range]:
    if isinstance(space, str):
        return parse_ranges(space)
    try:
        parts = [f"{name}={':'.join(map(str, bounds))}" for name, bounds in space.items()]
    except (TypeError, AttributeError):
        raise TsrError(f"{space!r} is not a space; give (low, high) for each name.") from None
    return parse_ranges(",".join(parts))
