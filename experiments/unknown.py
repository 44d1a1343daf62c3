"""How often a model answers `unknown`: on its own signs, on other signs, and on no sign.

    python -m experiments.unknown --workdir=runs/unknown --model=signs

It reads gtsrb, btsc and gtsdb under $TSR_DATA. Choose settings with --split=train only.
"""

from collections.abc import Iterable
from typing import Any

import numpy as np
from absl import flags

import tsr_jax
from experiments import frame, patches
from tsr_jax.data.readers import open_dataset
from tsr_jax.jobs.loading import load_classifier

_MODEL = flags.DEFINE_string("model", "signs", "The model.")
_SPLIT = flags.DEFINE_enum("split", "test", ["train", "test"], "Which part of each data set.")
_PATCHES_PER_SCENE = {"quick": 20, "paper": 200}
# These hold signs both inside and outside any model's classes.
_MIXED = ("speed_limit_mixed", "mandatory_direction_mixed")


def main() -> None:
    tsr_jax.prepare_process()
    model = load_classifier(_MODEL.value)

    def called_unknown(given: Iterable[Any]) -> dict[str, float]:
        answers = [result.label == "unknown" for result in model.predict(given)]
        return {"images": len(answers), "unknown": round(float(np.mean(answers)), 4)}

    german, belgian = (open_dataset(name).read(_SPLIT.value).examples for name in ("gtsrb", "btsc"))
    results = {
        "model": _MODEL.value,
        "gtsrb_signs": called_unknown(x.name for x in german),
        "btsc_signs_in_its_classes": called_unknown(
            x.name for x in belgian if x.label in model.classes
        ),
        "btsc_signs_outside_its_classes": called_unknown(
            x.name for x in belgian if x.label not in model.classes + _MIXED
        ),
        "gtsdb_patches": called_unknown(
            x
            for seed in frame.seeds()
            for x in patches.sign_free(_SPLIT.value, _PATCHES_PER_SCENE[frame.BUDGET.value], seed)
        ),
    }
    frame.publish("unknown", results)


if __name__ == "__main__":
    frame.run(main)
