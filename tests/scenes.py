"""Small made-up scenes and videos for the tests."""

import functools
import json

import av
import numpy as np
from PIL import Image

from tests import samples
from tsr_jax.data.media import drawings
from tsr_jax.signs import catalogue

TINY = {
    "recipe": "detector",
    "steps": 130,
    "batch_size": 8,
    "crop_size": 64,
    "width": 0.5,
    "optimizer": "adamw",
    "checkpoint_every": 50,
    "validation_share": 0.25,
}


def write_coco(folder, count, seed):
    """Scenes with two of the toy signs each."""
    rng, images, boxes = np.random.default_rng(seed), [], []
    folder.mkdir(parents=True)
    for number in range(count):
        scene = Image.fromarray(rng.integers(60, 140, (60, 120, 3), np.uint8))
        for half in range(2):
            kind, x, y = int(rng.integers(3)), 60 * half + rng.integers(30), rng.integers(28)
            sign = samples.sign(kind, rng)
            scene.paste(sign, (x, y))
            rows, columns = np.nonzero(np.ptp(np.asarray(sign), axis=-1) > 200)
            bbox = [int(x + columns.min()), int(y + rows.min()), 21, 21]
            boxes.append({"image_id": number, "category_id": kind, "bbox": bbox})
        scene.save(folder / f"{number}.png")
        images.append({"id": number, "file_name": f"{number}.png"})
    categories = [{"id": kind, "name": name} for kind, name in enumerate(samples.CLASSES)]
    content = {"images": images, "annotations": boxes, "categories": categories}
    (folder / "labels.json").write_text(json.dumps(content))


@functools.cache
def _documents():
    return dict(reversed(list(catalogue.signs("germany"))))


def road(width, height, *signs):
    """A plain view with signs from the catalogue, each a meaning, left, top and side."""
    shades = np.linspace((150, 180, 220), (80, 90, 70), height)[:, None].repeat(width, 1)
    scene = Image.fromarray(shades.astype(np.uint8))
    for meaning, left, top, side in signs:
        drawn = drawings.trim(drawings.render(_documents().get(meaning, meaning), 2 * side))
        sign = Image.fromarray(drawn).resize((side, side))
        scene.paste(sign, (left, top), sign)
    return np.asarray(scene)


def write_video(path, frames, rotation=0, **options):
    with av.open(str(path), "w", options=options) as file:
        stream = file.add_stream("libx264", 10, {"crf": "14", "bf": "0", "preset": "ultrafast"})
        stream.codec_context.height, stream.codec_context.width = frames[0].shape[:2]
        if rotation:
            stream.set_display_rotation(rotation)
        for pixels in frames:
            file.mux(
                stream.encode(av.VideoFrame.from_ndarray(np.ascontiguousarray(pixels), "rgb24"))
            )
        file.mux(stream.encode())
