"""Searches a recipe's settings, and trains with the ones that it chooses."""

import dataclasses
import logging
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from tsr_jax.detection import tuning as detection
from tsr_jax.detection.recipe import DetectorRecipe
from tsr_jax.errors import TsrError
from tsr_jax.jobs.recipes import MARGIN_SPACE
from tsr_jax.jobs.training import plan_training
from tsr_jax.markings import train as markings
from tsr_jax.markings.recipe import MarkingRecipe
from tsr_jax.search.space import Range, parse_ranges
from tsr_jax.search.study import Study, Trial
from tsr_jax.signs import tuning as signs
from tsr_jax.signs.recipe import PolynomialRecipe
from tsr_jax.storage import Location
from tsr_jax.training.restore import read_model
from tsr_jax.training.tuning import Tuner, space_of
from tsr_jax.training.tuning_config import Tuning
from tsr_jax.training.workdir import Workdir

_TRIALS_IN_A_RUN = 8
_log = logging.getLogger(__name__)


@dataclasses.dataclass(frozen=True)
class Tuned:
    """The end of a search.

    Attributes:
        chosen: The trial whose `point` holds the settings to use.
        model: The model that was trained in full with them, unless that was turned off.
    """

    chosen: Trial
    trials: tuple[Trial, ...]
    model: Any


def tune(
    workdir: Location,
    data: Location | None = None,
    *,
    space: str | Mapping[str, Sequence[Any]] = MARGIN_SPACE,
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
    plan = plan_training(data, **settings)
    if isinstance(plan.recipe, PolynomialRecipe):
        raise TsrError("Only a network can be tuned; choose another --recipe.")
    searched = space_of(plan.recipe, _ranges(space))
    defaults: dict[str, Any] = {} if {"m1", "m2"} >= set(searched.names) else {"shared_warmup": 0}
    config = Tuning().override(defaults | own)
    steps = config.trial_steps or -(-plan.recipe.training.steps // _TRIALS_IN_A_RUN)
    config = config.override({"trial_steps": steps})
    kind, make_subject = _kind_of(plan.recipe)
    kind.check_searchable(plan, searched.names, shared_warmup=config.shared_warmup > 0)
    folder = Workdir(Path(workdir).expanduser())
    tuner = Tuner(folder, plan.recipe, searched, config)
    if folder.search.exists():
        plan = plan._replace(begun_on=Study.read(folder.search).terms.get("data", ""))
        if isinstance(plan, markings.Plan):
            full_runs = (Workdir(x.parent) for x in folder.path.glob("trial_*/model.json"))
            plan = plan._replace(resumed=next((x.read_card() for x in full_runs), None))
    subject = make_subject(plan)
    with folder.locked():
        chosen = tuner.run(subject)

        def report(**text: Any) -> None:
            from tsr_jax.search.report import write_report  # Matplotlib is slow to import.

            text |= {"metric": subject.metric, "data_name": Path(subject.data.name).name}
            write_report(folder.report, tuner.study, tuner.search.posterior(), chosen, **text)

        run, model = Workdir(folder.path / f"trial_{chosen.number}"), None
        if not run.model_file.exists():
            report(final=None, outdated=_holds_another_choice(folder, chosen))
        if final or run.model_file.exists():
            model = subject.train(plan.recipe.override(chosen.point), run)
            model.stored.export(folder.model_file)
            report(final=run.path.name, outdated=False)
    return Tuned(chosen, tuner.study.trials, model)


def _kind_of(recipe: object) -> tuple[Any, Any]:
    if isinstance(recipe, MarkingRecipe):
        return markings, markings.MarkingSubject
    if isinstance(recipe, DetectorRecipe):
        return detection, detection.DetectionSubject
    return signs, signs.SignSubject


def _holds_another_choice(folder: Workdir, chosen: Trial) -> bool:
    if not folder.model_file.exists():
        return False
    outdated = not chosen.point.items() <= read_model(folder.model_file).card.recipe.items()
    if outdated:
        _log.warning("%s is that of an earlier choice until a full run ends.", folder.model_file)
    return outdated


def _ranges(space: str | Mapping[str, Sequence[Any]]) -> list[Range]:
    if isinstance(space, str):
        return parse_ranges(space)
    try:
        parts = [f"{name}={':'.join(map(str, bounds))}" for name, bounds in space.items()]
    except (TypeError, AttributeError):
        raise TsrError(f"{space!r} is not a space; give (low, high) for each name.") from None
    return parse_ranges(",".join(parts))
