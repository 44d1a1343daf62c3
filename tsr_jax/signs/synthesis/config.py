"""The generator's settings."""

import dataclasses

from tsr_jax.config import Config, setting


def _chance(default: float, of: str) -> float:
    return setting(default, f"The generator's chance of {of}.", within=(0, 1), run_time=True)


@dataclasses.dataclass(frozen=True)
class Processes(Config):
    synth_affine: float = _chance(1.0, "rotation, stretch, shear and shift")
    synth_perspective: float = _chance(0.5, "a slanted view")
    synth_padding: float = _chance(0.15, "a very loose or tight crop")
    synth_elastic: float = _chance(0.7, "elastic distortion")
    synth_morphology: float = _chance(0.6, "bolder or thinner strokes")
    synth_paint: float = _chance(0.9, "other shades of paint")
    synth_fading: float = _chance(0.3, "bleached colours")
    synth_dirt: float = _chance(0.5, "grime and blots")
    synth_sticker: float = _chance(0.15, "a sticker")
    synth_occlusion: float = _chance(0.22, "something in the way")
    synth_background: float = _chance(0.95, "a scene behind the sign, instead of grey")
    synth_lighting: float = _chance(0.95, "other light on the sign and the scene")
    synth_darkness: float = _chance(0.3, "a dark sign or a dark picture")
    synth_overexposure: float = _chance(0.18, "a burnt-out sign")
    synth_shadow: float = _chance(0.3, "a structured shadow")
    synth_highlight: float = _chance(0.15, "a Gaussian highlight")
    synth_blur: float = _chance(0.3, "defocus")
    synth_motion: float = _chance(0.2, "motion blur")
    synth_low_resolution: float = _chance(0.35, "a distant sign's few pixels")
    synth_fringes: float = _chance(0.5, "a sensor's colour fringes")
    synth_noise: float = _chance(0.8, "sensor noise")
    synth_histogram: float = _chance(0.08, "histogram normalisation")
    synth_filter: float = _chance(1.0, "replacing a sample left unreadable by a milder one")


@dataclasses.dataclass(frozen=True)
class Synthesis(Config):
    processes: Processes = Processes()
    synthetic_share: float = setting(
        0.5,
        "The share of generated samples, when there are real ones too.",
        within=(0.01, 0.99),
        run_time=True,
    )
    unknown_share: float = setting(
        0.1, "The share of generated samples that are of no class.", within=(0, 0.9), run_time=True
    )
