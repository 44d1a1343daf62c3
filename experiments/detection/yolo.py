"""Table 1 of Kim et al.: each YOLO with a plain head, and with an angular head of tuned margins.

python -m experiments.detection.yolo --workdir=runs/yolo
python -m experiments.detection.yolo --workdir=runs/yolo --data=tt100k --budget=paper
"""

import collections
import os
from pathlib import Path
from typing import Any

from absl import flags

import tsr_jax
from experiments import frame
from experiments.detection import runs
from tsr_jax.data.boxes import coco, open_scenes
from tsr_jax.data.media import images
from tsr_jax.jobs.loading import load_detector

_DATA = flags.DEFINE_string("data", "gtsdb", "Scenes with a train and a test split.")
_NETWORKS = flags.DEFINE_list("networks", ["yolov5s", "yolov7_tiny"], "The recipes.")
# Both heads and every trial go on from one warm-up with a plain head, since a short run from
# nothing names no sign. That run is all but a scout already.
_WARM_UP: dict[str, dict[str, Any]] = {
    "quick": {"steps": 250, "scout_share": 0, "validation_share": 0.05},
    "paper": {"steps": 20_000, "scout_share": 0, "crop_size": 640},
}
_TRAINING: dict[str, dict[str, Any]] = {
    "quick": {"steps": 150, "scout_share": 0.01, "validation_share": 0.05},
    "paper": {"steps": 60_000, "scout_share": 0.01, "validations": 10, "checkpoint_every": 3000},
}
_SEARCH: dict[str, dict[str, Any]] = {
    "quick": {"trials": 5, "trial_steps": 20, "learning_rate": 2e-3},
    "paper": {"trials": 50, "trial_steps": 3000, "learning_rate": 2e-3},
}
# On TT100K, papers score the classes that have this many signs.
_MIN_SIGNS = {"quick": 0, "paper": 100}
_TIMED_FRAMES, _TIMED_PX = 20, 640


def common_classes(data: str, least: int) -> Path:
    """Writes the labels again without the rare classes, whose signs are then ignored."""
    dataset, folder = open_scenes(data), frame.workdir() / "common_classes"
    parts = {name: dataset.read(name).examples for name in dataset.splits}
    counts = collections.Counter(x for part in parts.values() for y in part for x in y.labels)
    for name, part in parts.items():
        document = coco.Document([x for x in counts if counts[x] >= least] + ["unknown"])
        for scene in part:
            document.add_image(os.path.abspath(scene.name), *scene.size)
            for label, box in zip(scene.labels, scene.boxes_xyxy, strict=True):
                is_rare = counts[label] < least
                document.add_box("unknown" if is_rare else label, box, iscrowd=int(is_rare))
        document.write(folder / f"{name}.json")
    return folder


def frames_per_s(run: Path, data: str | Path) -> float:
    """At the paper's 640 px, from decoded pixels to named boxes."""
    scenes, detector = open_scenes(data).read("test").examples[:_TIMED_FRAMES], load_detector(run)
    frames = [images.resize(images.decode(x.name), _TIMED_PX) for x in scenes]
    detector.detect(frames)
    return round(len(frames) / frame.timed(lambda: detector.detect(frames))[1]["seconds"], 1)


def rows(network: str, data: str | Path, seed: int) -> dict[str, Any]:
    budget = frame.BUDGET.value
    settings: dict[str, Any] = {"data": data, "recipe": network}
    start, first_cost = frame.trained(network, seed, head="softmax", **settings, **_WARM_UP[budget])
    settings |= {"init": start, **_TRAINING[budget]}

    def row(head: str, **more: Any) -> dict[str, Any]:
        run, cost = frame.trained(f"{network}_{head}", seed, head=head, **settings, **more)
        speed = frame.once(f"{run.name}-speed", lambda: frames_per_s(run, data))
        return more | cost | runs.scores(run, data) | {"frames_per_s": speed}

    plain = row("softmax")
    search = frame.workdir() / f"{network}_search-{budget}-seed{seed}"
    given: dict[str, Any] = settings | _SEARCH[budget] | {"head": "angular", "seed": seed}
    margins = tsr_jax.tune(search, final=False, **given).chosen.point
    return {"warm_up": first_cost, "plain": plain, "margin": row("angular", **margins)}


def main() -> None:
    tsr_jax.prepare_process()
    least = _MIN_SIGNS[frame.BUDGET.value]
    data = common_classes(_DATA.value, least) if least else _DATA.value
    results = {
        f"{x}-seed{seed}": rows(x, data, seed) for x in _NETWORKS.value for seed in frame.seeds()
    }
    frame.publish("detection_yolo", results)


if __name__ == "__main__":
    frame.run(main)
