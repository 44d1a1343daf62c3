"""Rounds of correcting and retraining on a simulated road that is unlike the training data.

    python -m experiments.workbench.incremental --workdir=runs/incremental

The true labels stand in for the operator. Each round checks another stretch and retrains as the
workbench does. The score is on another road of the same kind, which no round sees.
"""

import dataclasses
import shutil

import numpy as np

import tsr_jax
from experiments import frame
from tsr_jax.jobs import retraining, retraining_folder
from tsr_jax.jobs.loading import load_segmenter
from tsr_jax.jobs.surveyor import Surveyor
from tsr_jax.markings.corrections.corrected import Corrected
from tsr_jax.markings.corrections.edits import Action, Edit
from tsr_jax.markings.corrections.model_store import PAINT
from tsr_jax.markings.country import load_country
from tsr_jax.markings.datasets import routes
from tsr_jax.markings.evaluation.confusion import ConfusionCounts, pixel_confusion
from tsr_jax.markings.recipe import RULES, Retraining, Simulation
from tsr_jax.markings.scans.regular import make_regular
from tsr_jax.markings.scans.scan import HALF, PITCH_M, Scan
from tsr_jax.markings.segmentation.segmenter import Segmenter
from tsr_jax.markings.simulation.fields import smooth_noise, stretches
from tsr_jax.markings.simulation.route import simulate

_ROUNDS, _ROUND_KM, _TEST_KM, _ORIGINAL_KM = 3, 1.0, 20, 40
_RETRAINING = {"quick": Retraining(), "paper": Retraining(3000, 300)}
# After the random streams of the splits and of `tsr simulate`.
_STREAM = 4


def sealed_road(seed: int, number: int, km: float) -> Scan:
    """Its cracks are sealed with gritted bitumen, which is bright to R_L and dark by day."""
    rng = np.random.default_rng([_STREAM, seed, number])
    readings = simulate(rng, load_country("fr"), Simulation(km=km))[0]
    along_m, channels = readings.distance_m, np.arange(readings.rl.shape[1])
    piece = stretches(rng, along_m, 6)
    count = piece[-1] + 1
    middle = rng.uniform(0, len(channels), count)[piece] + 1.5 * smooth_noise(rng, along_m, 4)
    half_width = rng.uniform(1, 2.5, count)[piece, None]
    seam = (half_width + 0.5 - abs(channels - middle[:, None])).clip(0, 1)
    seam *= (rng.random(count) < 0.35)[piece, None] * (1 - readings.paint)
    grit = rng.uniform(60, 200, count)[piece, None] * rng.lognormal(0, 0.15, seam.shape)
    rl, luminance = readings.rl + seam * grit, readings.luminance * (1 - 0.5 * seam)
    return make_regular(
        "road", readings._replace(rl=np.float32(rl), luminance=np.float32(luminance))
    )


def pixel_counts(model: Segmenter, scans: list[Scan]) -> ConfusionCounts:
    return sum((pixel_confusion(x, model.segment(x)) for x in scans), ConfusionCounts())


def correct_rows(corrected: Corrected, rows: slice) -> None:
    """As with the brush and the eraser: a wrong pixel becomes all paint or all road."""
    truth, shown = corrected.scan.paint[rows] >= HALF, corrected.coverage[rows]
    corrected.apply(Edit(Action.CHECK, rows, np.where((shown >= HALF) == truth, shown, truth)))


def study(seed: int) -> list[dict[str, float]]:
    surveyor, config = Surveyor.of(checker=RULES), _RETRAINING[frame.BUDGET.value]
    road = sealed_road(seed, 0, _ROUNDS * _ROUND_KM)
    unseen = [sealed_road(seed, 1 + x, 2) for x in range(_TEST_KM // 2)]
    original = [x.scan for x in routes.simulated([surveyor.country], "test", _ORIGINAL_KM, 2)]
    corrected = Corrected.of(road, surveyor.country, surveyor.segmenter.segment(road))
    results, size = [], round(1000 * _ROUND_KM / PITCH_M)
    for number in range(_ROUNDS + 1):
        if number:
            rows = slice((number - 1) * size, min(number * size, len(road.rl)))
            corrected.coverage[rows] = surveyor.segmenter.segment(road)[rows]
            correct_rows(corrected, rows)
            folder = frame.workdir() / f"round{number}-{frame.BUDGET.value}-seed{seed}"
            if not retraining_folder.result(folder):
                shutil.rmtree(folder, ignore_errors=True)
                retraining_folder.prepare(folder, surveyor, corrected, config)
                retraining.run(folder)
            model = load_segmenter(retraining_folder.new_model(folder, PAINT))
            surveyor = dataclasses.replace(surveyor, segmenter=model)
        new, old = (pixel_counts(surveyor.segmenter, x) for x in (unseen, original))
        results.append(
            {
                "checked_km": number * _ROUND_KM,
                "wrong_pixels_per_km": round(new.mistakes / _TEST_KM, 1),
                "f1": round(new.f1 or 0, 4),
                "original_f1": round(old.f1 or 0, 4),
            }
        )
    return results


def main() -> None:
    tsr_jax.prepare_process()
    results = {f"seed{seed}": study(seed) for seed in frame.seeds()}
    frame.publish("workbench_incremental", {"data": "simulated", **results})


if __name__ == "__main__":
    frame.run(main)
