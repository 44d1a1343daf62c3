"""Writes synthetic scenes with their boxes, as a COCO data set."""

from pathlib import Path

import jax
import numpy as np
from PIL import Image
from tqdm import tqdm

from tsr_jax.data.boxes import coco
from tsr_jax.detection import boxes
from tsr_jax.detection.recipe import DetectorRecipe
from tsr_jax.detection.training import copy_paste, training_data
from tsr_jax.detection.training.crop_sampler import CropSampler, Mined
from tsr_jax.inference.open_set import UNKNOWN
from tsr_jax.signs.synthesis.source import NO_CLASS, Artwork
from tsr_jax.training.kind import Plan


def write_scenes(out: Path, artwork: Artwork, *, count: int, size: int, seed: int) -> int:
    """Writes `out/N.jpg` and `out/annotations.json`, and returns the count of boxes."""
    recipe = DetectorRecipe().override({"crop_size": size, "network": "yolov5s"})
    data = training_data.load(Plan(recipe, options=artwork.options))
    sample = CropSampler(recipe, data, Mined())
    photograph = jax.jit(lambda key, crop: copy_paste.augment_crop(key, crop, recipe.camera))
    names = (*data.classes, UNKNOWN)
    document = coco.Document(names, description="Synthetic scenes")
    for number in tqdm(range(count), "Drawing", disable=None):
        key = jax.random.fold_in(jax.random.key(seed), number)
        crop = jax.device_get(photograph(key, sample(np.random.default_rng([seed, number]))))
        name = f"{number:05d}.jpg"
        Image.fromarray(np.rint(255 * crop.image).astype(np.uint8)).save(out / name, quality=92)
        document.add_image(name, size, size)
        for whole, label in zip(crop.boxes_xyxy, crop.labels, strict=True):
            if label >= NO_CLASS and boxes.areas(box := whole.clip(0, size)) > 0:
                is_cut_off = boxes.areas(box) < 0.6 * boxes.areas(whole)
                document.add_box(names[label], box, iscrowd=int(is_cut_off))
    document.write(out / "annotations.json")
    return len(document.content["annotations"])
