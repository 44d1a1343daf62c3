"""The table of Hillebrand et al., from Germany to Belgium and to China, and three selections.

python -m experiments.adaptation.hillebrand --workdir=runs/adaptation
"""

import functools
from typing import Any

from absl import flags

import tsr_jax
from experiments import frame
from experiments.adaptation import pools, runs

_KINDS = flags.DEFINE_list("kinds", ["polynomial", "network"], "The classifiers.")
_TARGETS = flags.DEFINE_list("targets", ["btsc", "tsrd"], "The data sets to adapt to.")
_FROM_SCRATCH: dict[str, dict[str, Any]] = {
    "quick": {"steps": 700, "validations": 1},
    "paper": {},
}
# A network's rows with virtual samples are the default `adapt`. The others have rounds like these.
_ROUNDS: dict[str, dict[str, Any]] = {"quick": {"rounds": 2, "steps": 100}, "paper": {}}
# Selections differ only while some acceptable crops are left out.
_SELECTING = {"rounds": 1, "pool_share": 0.4}
_REPORTED = "accuracy pool_accuracy undone_rounds taken_wrongly taken_signs_of_no_class".split()


def table(kind: str, target: str, seed: int) -> dict[str, Any]:
    german, artwork = runs.german(kind, seed), runs.ARTWORK[target]
    is_network = kind == "network"
    recipe = _FROM_SCRATCH[frame.BUDGET.value] if is_network else {"recipe": "polynomial"}
    short = _ROUNDS[frame.BUDGET.value] if is_network else {}
    # A polynomial remembers Germany by its moments. A network needs the German drawings for that.
    at_home = runs.ARTWORK["gtsrb"] | short if is_network else {}
    adapt = functools.partial(runs.adapted, start=german, target=target, seed=seed)

    def from_scratch(name: str, **given: Any) -> dict[str, Any]:
        run, _ = frame.trained(f"{name}_{kind}_{target}", seed, **given, **recipe)
        return runs.score(run, target)

    rows = {
        "source": runs.score(german, target),
        "virtual": from_scratch("virtual", **artwork),
        "source_self": adapt("self", **at_home),
    }
    for percent in (10, 20):
        labelled = pools.labelled(target, percent, seed)
        rows[f"source_self_{percent}"] = adapt(f"self_{percent}", labelled=labelled, **at_home)
    rows["source_virtual"] = adapt("none", pool_share=0, **artwork)
    rows["all_three"] = adapt("whole", **artwork)
    rows["fully_labelled"] = from_scratch("labelled", data=target)
    # All three selections go on from the model that has seen the virtual samples.
    prepared = frame.workdir() / f"{german.name}-{target}_none"
    for selection in ("band", "confidence", "random"):
        given: dict[str, Any] = (
            short | _SELECTING | {"selection": selection} | (artwork if is_network else {})
        )
        rows[f"selected_by_{selection}"] = adapt(selection, start=prepared, **given)
    return {name: {key: row[key] for key in _REPORTED if key in row} for name, row in rows.items()}


def main() -> None:
    tsr_jax.prepare_process()
    results = {
        f"{kind}_{target}-seed{seed}": table(kind, target, seed)
        for kind in _KINDS.value
        for target in _TARGETS.value
        for seed in frame.seeds()
    }
    frame.publish("adaptation_hillebrand", results)


if __name__ == "__main__":
    frame.run(main)
