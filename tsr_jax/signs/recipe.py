"""The settings of a sign network, and its named recipes."""

import dataclasses
from typing import ClassVar

from tsr_jax.config import Config, setting
from tsr_jax.signs.synthesis.config import Processes, Synthesis
from tsr_jax.training.config import NetworkRecipe, Recipe, Training

# The flags that name the generator's pictures.
ARTWORK = ("drawings", "names", "backgrounds")
_SHARE = (0, 1)


@dataclasses.dataclass(frozen=True)
class HeadConfig(Config):
    head: str = setting("angular", "The head.", choices=("softmax", "angular"))
    logit_scale: float = setting(16.0, "The angular head's s.", within=(1, 256))

    def margin(self, m1: object, m2: object) -> dict[str, object] | None:
        return {"scale": self.logit_scale, "m1": m1, "m2": m2} if self.head == "angular" else None


@dataclasses.dataclass(frozen=True)
class Architecture(HeadConfig):
    """What a model started with `--init` takes from its parent."""

    network: str = setting("compact", "The network.", choices=("compact", "resnet18", "alexnet"))
    width: float = setting(1.0, "Multiplies the network's channels.", within=(0.01, 16))
    image_size: int = setting(32, "The side of the network's input, in pixels.", within=(16, 512))
    view_share: float = setting(
        0.9, "The middle part of a crop's side that the network sees.", within=(0.5, 1)
    )


@dataclasses.dataclass(frozen=True)
class LossConfig(Config):
    m1: float = setting(
        1.0, "The angular head's factor on the target angle.", within=(0.5, 4), run_time=True
    )
    m2: float = setting(
        0.3, "The angular head's margin on the target cosine.", within=_SHARE, run_time=True
    )
    label_smoothing: float = setting(
        0.1, "The share of a label spread over all classes.", within=(0, 0.9), run_time=True
    )


@dataclasses.dataclass(frozen=True)
class Augmentation(Config):
    viewpoint: float = setting(1.0, "Multiplies rotation, zoom, shift and skew.", within=(0, 2))
    occlusion: float = setting(0.3, "The chance of something in the way.", within=_SHARE)
    shadow: float = setting(0.3, "The chance of a shadow.", within=_SHARE)
    highlight: float = setting(0.2, "The chance of glare.", within=_SHARE)
    colour: float = setting(0.8, "The chance of another saturation and tint.", within=_SHARE)
    exposure: float = setting(0.8, "The chance of another gamma and gain.", within=_SHARE)
    blur: float = setting(0.4, "The chance of blur.", within=_SHARE)
    noise: float = setting(0.3, "The chance of grain.", within=_SHARE)


@dataclasses.dataclass(frozen=True)
class Split(Config):
    validation_share: float = setting(
        0.1,
        "The share held out, if the data has no validation split.",
        within=(0, 0.5),
        searchable=False,
    )
    split_seed: int = setting(
        0, "Sets which tracks or scenes are held out, whatever the seed.", searchable=False
    )


@dataclasses.dataclass(frozen=True)
class Holdout(Split):
    reject_share: float = setting(
        0.02,
        "The most of its own signs that a model may call unknown.",
        within=(0, 0.5),
        searchable=False,
    )


@dataclasses.dataclass(frozen=True)
class SignRecipe(Holdout, NetworkRecipe):
    KIND: ClassVar[str] = "sign_classifier"

    architecture: Architecture = Architecture()
    objective: LossConfig = LossConfig()
    augmentation: Augmentation = Augmentation()
    synthesis: Synthesis = Synthesis()
    training: Training = Training()

    @property
    def processes(self) -> Processes:
        return self.synthesis.processes


_GENERATED = SignRecipe().override(
    {"optimizer": "muon", "learning_rate": 6e-3, "batch_size": 128, "view_share": 0.82, "m2": 0.15}
)
RECIPES: dict[str, Recipe] = {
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
}
# What a round of `refine` changes in the model's own recipe.
REFINEMENT = {"steps": 400, "learning_rate": 1e-3, "validations": 2, "freeze": ""}
# What a model that is trained further must keep.
FIXED_BY_A_MODEL = {*Architecture().to_dict(), "components"}
