"""Processes like the generator's, in Albumentations, with a worker for each core.

It reads the job as a line of JSON. Each further line is a number of samples, and is answered with
the seconds that they took.
"""

import json
import multiprocessing
import os
import sys
import time
from typing import Any

os.environ["NO_ALBUMENTATIONS_UPDATE"] = "1"  # Or it asks the network at import.

import albumentations as A
import cv2
import numpy as np

_CHUNK = 64
_worker: dict[str, Any] = {}


def prepare(job: dict[str, Any]) -> None:
    cv2.setNumThreads(0)
    size, chance = job["size"], {x.removeprefix("synth_"): y for x, y in job["chances"].items()}
    geometric = [
        A.Affine((0.6, 0.9), (-0.1, 0.1), rotate=(-15, 15), shear=(-6, 6), p=chance["affine"]),
        A.Perspective(p=chance["perspective"]),
        A.Resize(size, size),
        A.ElasticTransform(alpha=8, sigma=4, approximate=True, p=chance["elastic"]),
        A.Morphological(2, p=chance["morphology"]),
    ]
    photometric = [
        A.HueSaturationValue(p=chance["paint"]),
        A.CoarseDropout(p=chance["occlusion"]),
        A.RandomBrightnessContrast(p=chance["lighting"]),
        A.RandomGamma(p=chance["darkness"]),
        A.RandomShadow(p=chance["shadow"]),
        A.Illumination("gaussian", p=chance["highlight"]),
        A.MotionBlur(p=chance["motion"]),
        A.GaussianBlur(p=chance["blur"]),
        A.Downscale((0.65, 1), p=chance["low_resolution"]),
        A.GaussNoise((0.01, 0.1), p=chance["noise"]),
        A.Equalize(p=chance["histogram"]),
    ]
    _worker.update(
        np.load(job["materials"]),
        geometric=A.Compose(geometric),
        photometric=A.Compose(photometric),
    )
    _worker["scene"] = A.Compose([A.RandomResizedCrop((size, size))])


def make(first: int) -> np.ndarray:
    drawings, backgrounds, samples = _worker["drawings"], _worker["backgrounds"], []
    for number in range(first, first + _CHUNK):
        sign = _worker["geometric"](image=drawings[number % len(drawings)])["image"]
        scene = _worker["scene"](image=backgrounds[number % len(backgrounds)])["image"]
        whole = (sign[..., :3] + scene * (1 - sign[..., 3:] / np.float32(255))).clip(0, 255)
        samples.append(_worker["photometric"](image=whole.astype(np.uint8))["image"])
    return np.stack(samples)


def main() -> None:
    job = json.loads(sys.stdin.readline())
    with multiprocessing.Pool(job["workers"], prepare, [job]) as pool:
        print(json.dumps({"version": A.__version__}), flush=True)
        for line in sys.stdin:
            start = time.perf_counter()
            pool.map(make, range(0, int(line), _CHUNK))
            print(time.perf_counter() - start, flush=True)


if __name__ == "__main__":
    main()
