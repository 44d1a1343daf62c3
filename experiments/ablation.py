"""Accuracy on real photos with each group of the generator's processes left out.

python -m experiments.ablation --workdir=runs/ablation --data=gtsrb
"""

import statistics

from absl import flags

import tsr_jax
from experiments import frame

_DATA = flags.DEFINE_string("data", "gtsrb", "The real photos. Their test split is scored.")
_DRAWINGS = flags.DEFINE_string("drawings", "catalogue:germany", "What to train on.")
_STEPS = {"quick": 200, "paper": 10_000}
_GROUPS = {
    "nothing": (),
    "geometry": ("affine", "perspective", "padding"),
    "shape": ("elastic", "morphology"),
    "wear": ("paint", "fading", "dirt", "sticker", "occlusion"),
    "backgrounds": ("background",),
    "light": ("lighting", "darkness", "overexposure", "shadow", "highlight", "histogram"),
    "camera": ("blur", "motion", "low_resolution", "fringes", "noise"),
}


def accuracy_without(group: str, seed: int) -> float:
    settings = {"drawings": _DRAWINGS.value, "steps": _STEPS[frame.BUDGET.value], "validations": 1}
    settings |= {f"synth_{process}": 0.0 for process in _GROUPS[group]}
    run, _ = frame.trained(f"without_{group}", seed, **settings)
    return frame.classifier_scores(run, _DATA.value).accuracy


def main() -> None:
    tsr_jax.prepare_process()
    without = {}
    for group in _GROUPS:
        scores = [round(accuracy_without(group, seed), 4) for seed in frame.seeds()]
        without[group] = {"mean": statistics.mean(scores), "by_seed": scores}
    steps = _STEPS[frame.BUDGET.value]
    frame.publish("ablation", {"drawings": _DRAWINGS.value, "steps": steps, "without": without})


if __name__ == "__main__":
    frame.run(main)
