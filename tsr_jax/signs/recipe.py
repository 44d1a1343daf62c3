"""The settings of a sign classifier."""

import dataclasses
from typing import ClassVar

from tsr_jax.config import Config, setting
from tsr_jax.signs.synthesis.config import Processes, Synthesis
from tsr_jax.training.config import Training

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
class SignRecipe(Holdout):
    KIND: ClassVar[str] = "sign_classifier"

    architecture: Architecture = Architecture()
    objective: LossConfig = LossConfig()
    augmentation: Augmentation = Augmentation()
    synthesis: Synthesis = Synthesis()
    training: Training = Training()

    @property
    def processes(self) -> Processes:
        return self.synthesis.processes


@dataclasses.dataclass(frozen=True)
class PolynomialRecipe(Holdout):
    """The sizes are those of Hillebrand et al., sections 2.1 and 3.1."""

    KIND: ClassVar[str] = "polynomial_sign_classifier"

    components: int = setting(25, "The polynomial's principal components.", within=(1, 80))
    samples_per_class: int = setting(
        500,
        "The polynomial's virtual samples of a class, and the most that its photos weigh.",
        within=(1, 20_000),
    )
    ridge: float = setting(1e-3, "Shrinks the polynomial's coefficients.", within=(1e-9, 1))
    view_share: float = setting(0.7, "The middle part of a crop's side.", within=(0.5, 1))
    seed: int = setting(0, "Sets the virtual samples.", within=(0, 2**31 - 2))
    processes: Processes = Processes()


Recipe = SignRecipe | PolynomialRecipe
KINDS: dict[str, type[Recipe]] = {kind.KIND: kind for kind in (SignRecipe, PolynomialRecipe)}
