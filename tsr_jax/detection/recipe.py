"""The settings of a detector, and its named recipes."""

import dataclasses
from typing import ClassVar

from tsr_jax.config import Config, setting
from tsr_jax.errors import TsrError
from tsr_jax.signs.recipe import HeadConfig, LossConfig, Split
from tsr_jax.training.config import NetworkRecipe, Training

# Every feature map of an image with such sides suits the pools and the fast convolution.
SIDE_MULTIPLE = 64
DEFAULT_THRESHOLD = 0.4
# The key in a card's preprocessing for the shipped classifier that names the boxes, if one does.
NAMED_BY = "named_by"
# The key in a model's calibration which says that its own head did better on validation.
OWN_HEAD = "own_head"
_SHARE = (0, 1)
# Each network, with the longest side of a sign that it can learn to find.
_LARGEST_PX = {"compact": 64, "yolov5s": 320, "yolov7_tiny": 320}


@dataclasses.dataclass(frozen=True)
class DetectorArchitecture(HeadConfig):
    """What a model started with `--init` takes from its parent."""

    network: str = setting("compact", "The network.", choices=tuple(_LARGEST_PX))
    width: float = setting(1.0, "Multiplies the network's channels.", within=(0.01, 16))
    crop_size: int = setting(
        128,
        f"The side of a detector's training crops, a multiple of {SIDE_MULTIPLE}.",
        within=(SIDE_MULTIPLE, 1280),
        searchable=False,
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.crop_size % SIDE_MULTIPLE:
            raise TsrError(
                f"crop_size must be a multiple of {SIDE_MULTIPLE}, not {self.crop_size}."
            )

    @property
    def largest_px(self) -> int:
        """The longest side of a sign that is found without shrinking the image."""
        return min(self.crop_size // 2, _LARGEST_PX[self.network])


@dataclasses.dataclass(frozen=True)
class Camera(Config):
    shadow: float = setting(0.2, "The chance of a shadow.", within=_SHARE)
    colour: float = setting(0.8, "The chance of another saturation and tint.", within=_SHARE)
    exposure: float = setting(0.8, "The chance of another gamma and gain.", within=_SHARE)
    bad_light: float = setting(0.0, "The chance of dusk or glare.", within=_SHARE)
    dark_paint: float = setting(0.0, "The chance that a drawing's colours are dark.", within=_SHARE)
    noise: float = setting(0.3, "The chance of grain.", within=_SHARE)


@dataclasses.dataclass(frozen=True)
class DetectorRecipe(Split, NetworkRecipe):
    KIND: ClassVar[str] = "sign_detector"

    classifier: str = setting(
        "auto",
        "What names a detector's boxes; auto is a shipped classifier if that knows their classes.",
        choices=("auto", "own", "signs", "signs_drawn"),
    )
    scout_share: float = setting(
        0.3,
        "The length of a detector's first run, which finds hard negatives, against the second.",
        within=(0, 2),
        searchable=False,
    )
    drawings_per_crop: float = setting(
        1.5, "Drawings put into a 128 px crop, on average.", within=(0.1, 3), run_time=True
    )
    unknown_share: float = setting(
        0.25, "The share of drawings that are of no class.", within=(0, 0.9), run_time=True
    )
    architecture: DetectorArchitecture = DetectorArchitecture()
    objective: LossConfig = LossConfig()
    camera: Camera = Camera()
    training: Training = Training()


_DETECTOR = DetectorRecipe().override(
    {"batch_size": 32, "validations": 1, "label_smoothing": 0.05, "m2": 0.2, "optimizer": "muon"}
)
_YOLO = _DETECTOR.override({"classifier": "own", "steps": 800, "learning_rate": 5e-3})
RECIPES = {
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
}
