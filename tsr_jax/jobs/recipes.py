"""The recipes by name. docs/results.md gives the time and the score of each."""

from typing import Any

from tsr_jax.detection.recipe import DetectorRecipe
from tsr_jax.errors import TsrError
from tsr_jax.markings.recipe import SIMULATED, CheckerRecipe, MarkingRecipe, SegmenterRecipe
from tsr_jax.signs.recipe import Architecture, Holdout, PolynomialRecipe, Recipe, SignRecipe

_GENERATED = SignRecipe().override(
    {"optimizer": "muon", "learning_rate": 6e-3, "batch_size": 128, "view_share": 0.82, "m2": 0.15}
)
_DETECTOR = DetectorRecipe().override(
    {"batch_size": 32, "validations": 1, "label_smoothing": 0.05, "m2": 0.2, "optimizer": "muon"}
)
_YOLO = _DETECTOR.override({"classifier": "own", "steps": 800, "learning_rate": 5e-3})
_CHECKER = CheckerRecipe().override(
    {
        "steps": 2400,
        "batch_size": 128,
        "learning_rate": 6e-3,
        "checkpoint_every": 1200,
        "validations": 2,
        "log_every": 200,
    }
)
AnyRecipe = Recipe | DetectorRecipe | MarkingRecipe
RECIPES: dict[str, AnyRecipe] = {
    "signs": SignRecipe(),
    "signs_long": SignRecipe().override(
        {"image_size": 48, "steps": 5500, "checkpoint_every": 1100}
    ),
    "demo": _GENERATED.override({"steps": 900, "validations": 1, "checkpoint_every": 450}),
    "drawings": _GENERATED.override({"steps": 5000, "validations": 1, "checkpoint_every": 500}),
    # A simulator or a drive brings its own views and weather (Cortés et al., section III-A).
    "harvested": SignRecipe().override(
        {"viewpoint": 0.5, "occlusion": 0, "shadow": 0, "highlight": 0, "blur": 0.3, "noise": 0.3}
    ),
    "polynomial": PolynomialRecipe(),
    "detector": _DETECTOR.override({"steps": 2000, "learning_rate": 6e-3}),
    # Real scenes would bring their own dusk, and dull paint.
    "detector_drawn": _DETECTOR.override(
        {
            "steps": 4000,
            "learning_rate": 6e-3,
            "scout_share": 0.15,
            "drawings_per_crop": 2.6,
            "bad_light": 0.25,
            "dark_paint": 0.6,
        }
    ),
    "yolov5s": _YOLO.override({"network": "yolov5s"}),
    "yolov7_tiny": _YOLO.override({"network": "yolov7_tiny"}),
    "markings": SegmenterRecipe().override(
        {
            "steps": 4500,
            "batch_size": 16,
            "optimizer": "muon",
            "learning_rate": 6e-3,
            "validations": 2,
        }
    ),
    "checker": _CHECKER,
    "checker_lstm": _CHECKER.override({"attention_heads": 0}),
}
# What `tune` searches unless it is told otherwise.
MARGIN_SPACE = "m1=0.9:1.7,m2=0:0.6"
# What a round of `refine` changes in the model's own recipe.
REFINEMENT = {"steps": 400, "learning_rate": 1e-3, "validations": 2, "freeze": ""}


# What `adapt` changes in the model's own recipe, and in its own settings, by the kind of model.
ADAPTATION: dict[str, dict[str, Any]] = {
    SignRecipe.KIND: {
        "optimizer": "muon",
        "learning_rate": 3e-3,
        "batch_size": 128,
        "steps": 350,
        "m1": 1.0,
        "m2": 0.3,
        "unknown_share": 0.2,
        "synthetic_share": 0.5,
        "validations": 1,
        "checkpoint_every": 500,
        "freeze": "",
    },
    PolynomialRecipe.KIND: {"selection": "band", "strictness": 0},
}
# What a model that is trained further must keep.
FIXED_BY_A_MODEL = {*Architecture().to_dict(), "components"}
# Adapting sets no images aside.
KEPT_BY_ADAPTING = {*FIXED_BY_A_MODEL, *Holdout().to_dict()}


def holds_scans(data: Any) -> bool:
    from tsr_jax.markings.datasets.label_files import has_labelled_scans

    return data == SIMULATED or has_labelled_scans(data)


def _holds_scenes(data: Any) -> bool:
    """The benchmarks of crops give each sign's box too."""
    # A command's help must not wait for NumPy.
    from tsr_jax.data.boxes import has_boxes
    from tsr_jax.data.readers import benchmarks, locate

    return has_boxes(data) and not benchmarks.splits(locate(str(data)))


def choose(name: str | None, data: Any, drawings: object) -> AnyRecipe:
    """The named recipe or, without a name, the one for what there is to train on."""
    if name is None and data is not None:
        name = "markings" if holds_scans(data) else "detector" if _holds_scenes(data) else None
    if name is None:
        name = "drawings" if drawings is not None else "signs" if data is not None else "demo"
    if name == "detector" and data is None:
        name = "detector_drawn"
    if name not in RECIPES:
        raise TsrError(f"There is no recipe {name}; choose from {', '.join(RECIPES)}.")
    return RECIPES[name]
