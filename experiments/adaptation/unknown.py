"""What `predict` answers before and after `adapt`, on known signs and on signs of no class.

    python -m experiments.adaptation.unknown --workdir=runs/adaptation

The first share must rise, and the second by no more than 10 points.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

from absl import flags

import tsr_jax
from experiments import frame
from experiments.adaptation import pools, runs
from tsr_jax.storage import Location


class Case(NamedTuple):
    start: str
    target: str
    pool_share: float
    has_drawings: bool = False

    @property
    def name(self) -> str:
        drawings = "-drawings" if self.has_drawings else ""
        return f"{self.start}-{self.target}-{self.pool_share:g}{drawings}"


_CASES = (
    Case("signs", "btsc", 0.125),
    Case("signs", "btsc", 1),
    Case("signs", "btsc", 0.125, has_drawings=True),
    Case("signs", "tsrd", 0.125),
    Case("signs", "tsrd", 0.6),
    Case("signs", "tsrd", 1, has_drawings=True),
    Case("signs_drawn", "btsc", 0.125),
    Case("signs_drawn", "tsrd", 0.125),
    Case("signs_drawn", "tsrd", 1),
    Case("german", "btsc", 0.6),
    Case("german", "btsc", 1, has_drawings=True),
    Case("german", "tsrd", 0.125),
    Case("german", "tsrd", 0.6, has_drawings=True),
    Case("german", "tsrd", 1, has_drawings=True),
)
_CHOSEN = flags.DEFINE_list("cases", [x.name for x in _CASES], "The cases to run.")


def answers(model: Location, data: Location, classes: Sequence[str]) -> dict[str, float]:
    """On the test split's distinct images. BTSC's two classes of mixed signs are left out."""
    scores = tsr_jax.evaluate(model, data).to_dict()
    rows = [x for x in scores["classes"] + scores["skipped_classes"] if x["images"]]
    known = [x for x in rows if x["name"] in classes]
    others = [x for x in rows if x["name"] not in classes and not x["name"].endswith("_mixed")]
    right = sum(x["images"] * x.get("named_rightly", 0) for x in known)
    named = sum(x["images"] * (1 - x["unknown"]) for x in others)
    known_count, other_count = (sum(x["images"] for x in part) for part in (known, others))
    return {
        "known_signs": known_count,
        "named_rightly": round(right / known_count, 4),
        "other_signs": other_count,
        "others_named": round(named / other_count, 4),
    }


def measure(case: Case, seed: int) -> dict[str, Any]:
    start = runs.german("network", seed) if case.start == "german" else case.start
    pool = case.target if case.pool_share == 1 else pools.part(case.target, case.pool_share, seed)
    artwork = runs.ARTWORK[case.target] if case.has_drawings else {}
    run = frame.workdir() / f"{case.name}-seed{seed}"
    adapted = tsr_jax.adapt(start, pool, run, seed=seed, **artwork)
    models = {"before": start, "ungated": adapted.last.model.stored.path, "after": run}
    found = {name: answers(x, case.target, adapted.model.classes) for name, x in models.items()}
    return {"crops": len(adapted.pool), **found}


def main() -> None:
    tsr_jax.prepare_process()
    results = {
        f"seed{seed}": {
            case.name: frame.once(f"{case.name}-seed{seed}", lambda: measure(case, seed))  # noqa: B023
            for case in _CASES
            if case.name in _CHOSEN.value
        }
        for seed in frame.seeds()
    }
    frame.publish("adaptation_unknown", results)


if __name__ == "__main__":
    frame.run(main)
