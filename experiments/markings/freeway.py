"""A check on real texture: the two lane lines of a dashcam clip, cut out as scans.

    python -m experiments.markings.freeway --workdir=runs/freeway

It reads formats/drive/freeway.mp4 under $TSR_DATA. A camera gives no R_L, so the luminance stands
in for it, scaled to make the road as dark as asphalt.
"""

import collections
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

import tsr_jax
from tsr_jax.data.files import locate
from tsr_jax.data.media.video import Video
from tsr_jax.markings.scans.files import write_readings
from tsr_jax.markings.scans.scan import CHANNELS, Readings

# On this band of the 960x540 frames, the lane of 3.66 m is 578 px wide.
_BAND_PX, _METRE_PX = (496, 504), 158
_LINES_PX = {"dashed": 195, "solid": 778}
# The speed is not known. At this one, 26 m/s, the dashes have the period of the MUTCD.
_FRAME_M = 1.05
_ASPHALT_RL = 12


def survey_lines(folder: Path) -> dict[str, Any]:
    bands = [
        x.pixels[slice(*_BAND_PX)].mean((0, 2)) for x in Video(locate("formats/drive/freeway.mp4"))
    ]
    light = Image.fromarray(np.float32(1000 * (np.array(bands) / 255) ** 2.2))
    counts = {}
    for name, middle in _LINES_PX.items():
        area = (middle - _METRE_PX / 2, 0, middle + _METRE_PX / 2, light.height)
        strip = np.asarray(light.resize((CHANNELS, light.height), Image.Resampling.BOX, area))
        rl = strip * _ASPHALT_RL / np.median(strip)
        write_readings(folder / f"{name}.csv", Readings(_FRAME_M * np.arange(len(rl)), rl, strip))
        segments = tsr_jax.survey(folder / f"{name}.csv", country="us").segments
        counts[name] = dict(collections.Counter(segments["type"].to_pylist()))
    return counts


if __name__ == "__main__":
    from experiments import frame  # Its flags are not for the tests that import this file.

    frame.run(lambda: frame.publish("markings_freeway", survey_lines(frame.workdir())))
