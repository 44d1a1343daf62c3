"""Tables I to III and Figure 8 of Heinkelé et al., on simulated routes.

python -m experiments.markings.tables --workdir=runs/markings
"""

from pathlib import Path
from typing import Any

import jax
from matplotlib.figure import Figure

import tsr_jax
from experiments import frame
from tsr_jax.markings.recipe import RULES, SIMULATED

# The paper trains for 200 epochs on 313 km and on 137 km, with Adam and batches of 32.
_ADAM = {"optimizer": "adamw", "learning_rate": 1e-3, "weight_decay": 0, "batch_size": 32}
_UNET: dict[str, dict[str, Any]] = {
    "quick": {},
    "paper": {**_ADAM, "simulated_km": 313, "steps": 38_000, "validations": 10},
}
_CHECKER: dict[str, dict[str, Any]] = {
    "quick": {},
    "paper": {**_ADAM, "simulated_km": 137, "steps": 9000},
}
_SHORT: dict[str, dict[str, Any]] = {"quick": {"steps": 250}, "paper": _UNET["paper"]}
_SIZES_KM = {"quick": (0.6, 3, 15, 75), "paper": (1, 3, 10, 30, 100, 313)}
_HEADS = {"lstm": 0, "transformer_2": 2, "transformer_1": 1}
_PIXELS = "pixel_precision pixel_recall pixel_f1 pixel_mse worn_f1 worn_threshold_f1"
_TYPES = "type_accuracy continuous_recall arrow_precision arrow_recall rl_error length_error_m"
_FAULTS = "consistency_precision consistency_recall consistency_f1 fault_f1 faulty_sequences"
_ALONE = "sequence_alone_precision sequence_alone_recall sequence_alone_f1 sequence_alone_mse"


def trained(name: str, seed: int, **settings: Any) -> tuple[Path, dict[str, Any]]:
    run = frame.trained(name, seed, **settings)[0]
    leaves = jax.tree.leaves(tsr_jax.load(run).stored.variables["params"])
    return run, {"parameters": sum(x.size for x in leaves)}


def scores(model: Path, names: str, checker: Path | str | None = None) -> dict[str, Any]:
    def measure() -> Any:
        return tsr_jax.evaluate(model, SIMULATED, checker=checker).to_dict()

    found = frame.once(f"{model.name}-{Path(checker or 'alone').name}-scores", measure)
    return {
        x: round(found[x], 4) if isinstance(found[x], float) else found[x] for x in names.split()
    }


def study(seed: int) -> dict[str, Any]:
    budget, table_1, table_3, figure_8 = frame.BUDGET.value, {}, {}, {}
    for depth in (1, 4):
        unet, size = trained(f"unet_{depth}", seed, recipe="markings", depth=depth, **_UNET[budget])
        table_1[f"depth_{depth}"] = size | scores(unet, f"{_PIXELS} {_TYPES}", RULES)
    table_3[RULES] = scores(unet, _FAULTS, RULES)
    for name, heads in _HEADS.items():
        run, size = trained(name, seed, recipe="checker", attention_heads=heads, **_CHECKER[budget])
        table_3[name] = size | scores(unet, f"{_FAULTS} {_ALONE}", run)
        table_3[name]["on_true_paint"] = scores(run, f"{_FAULTS} {_ALONE}")
    for km in _SIZES_KM[budget]:
        settings = _SHORT[budget] | {"simulated_km": km, "depth": 1, "validations": 1}
        run = trained(f"unet_{km}_km", seed, recipe="markings", **settings)[0]
        figure_8[km] = scores(run, _PIXELS, RULES)
    table_2 = scores(unet, "segments confusion", RULES)
    return {"table_1": table_1, "table_2": table_2, "table_3": table_3, "figure_8": figure_8}


def draw(by_km: dict[float, Any], path: Path) -> None:
    figure = Figure(figsize=(5.5, 3.2), layout="constrained")
    axes = figure.subplots()
    for name in ("precision", "recall", "f1"):
        values = [100 * x[f"pixel_{name}"] for x in by_km.values()]
        axes.semilogx(list(by_km), values, marker="o", label=name.replace("f1", "F1"))
    axes.set(xlabel="km of simulated road to train on", ylabel="% of simulated pixels")
    axes.set_xticks(list(by_km), [f"{x:g}" for x in by_km])
    axes.spines[["top", "right"]].set_visible(False)
    axes.legend(frameon=False)
    figure.savefig(path, dpi=100)


def main() -> None:
    tsr_jax.prepare_process()
    results = {f"seed{seed}": study(seed) for seed in frame.seeds()}
    draw(next(iter(results.values()))["figure_8"], frame.workdir() / "markings.png")
    frame.publish("markings", {"data": SIMULATED, **results})


if __name__ == "__main__":
    frame.run(main)
