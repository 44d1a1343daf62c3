"""The table of Hillebrand et al., from Germany to Belgium and to China, and three selections.

python -m experiments.adaptation.hillebrand --workdir=runs/adaptation
"""

from typing import Any

from absl import flags

import tsr_jax
from experiments import frame
from experiments.adaptation import pools, runs

_KINDS = flags.DEFINE_list("kinds", ["polynomial", "network"], "The classifiers.")
_TARGETS = flags.DEFINE_list("targets", ["btsc", "tsrd"], "The data sets to adapt to.")
_FROM_SCRATCH: dict[str, dict[str, Any]] = {
    "quick": {"steps": 500, "validations": 1},
    "paper": {},
}
_NETWORK_ROUNDS: dict[str, dict[str, Any]] = {"quick": {"rounds": 2, "steps": 80}, "paper": {}}
# Selections differ only while some acceptable crops are left out.
_SHARE_TO_SELECT = 0.4
_REPORTED = (
    "accuracy",
    "pool_accuracy",
    "undone_rounds",
    "taken_wrongly",
    "taken_signs_of_no_class",
)


def table(kind: str, target: str, seed: int) -> dict[str, Any]:
    german, artwork = runs.german(kind, seed), runs.ARTWORK[target]
    is_network = kind == "network"
    recipe = _FROM_SCRATCH[frame.BUDGET.value] if is_network else {"recipe": "polynomial"}
    # A polynomial remembers Germany by its moments. A network needs the German drawings for that.
    at_home = runs.ARTWORK["gtsrb"] if is_network else {}
    length = _NETWORK_ROUNDS[frame.BUDGET.value] if is_network else {}

    def adapt(name: str, **given: Any) -> dict[str, Any]:
        return runs.adapted(f"table_{name}", german, target, seed, **length, **given)

    def from_scratch(name: str, **given: Any) -> dict[str, Any]:
        return runs.score(runs.trained(f"{name}_{kind}_{target}", seed, **given, **recipe), target)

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
    for selection in ("band", "confidence", "random"):
        chosen = {"selection": selection, "pool_share": _SHARE_TO_SELECT}
        rows[f"selected_by_{selection}"] = adapt(selection, **chosen, **artwork)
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
