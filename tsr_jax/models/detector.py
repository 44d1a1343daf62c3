"""An anchor-based detector: a backbone, and a head that gives objectness, boxes and embeddings."""

from collections.abc import Sequence
from typing import NamedTuple

import flax.linen as nn
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float

from tsr_jax.models import heads
from tsr_jax.models.compact_backbone import CompactBackbone
from tsr_jax.models.layers import Mode
from tsr_jax.models.yolo import YoloV5s, YoloV7Tiny

Backbone = CompactBackbone | YoloV5s | YoloV7Tiny
NETWORKS: dict[str, type[Backbone]] = {
    "compact": CompactBackbone,
    "yolov5s": YoloV5s,
    "yolov7_tiny": YoloV7Tiny,
}
# A box's side is at most this many times its anchor's.
ANCHOR_RATIO = 4
# Almost every anchor is background, so the logit starts low.
_OBJECTNESS_PRIOR = -5.0


class Grid(NamedTuple):
    """The cells of all feature maps in one list, in pixels."""

    centres_xy: Float[np.ndarray, "cells 2"]
    strides: Float[np.ndarray, "cells 1"]
    anchors_wh: Float[np.ndarray, "cells anchors 2"]


class DenseOutputs(NamedTuple):
    """The head's outputs for each cell, in float32. Objectness is a logit.

    Class logits are computed from `embedding` apart, for only the cells that need them.
    """

    objectness: Float[Array, "n cells anchors"]
    boxes_xyxy: Float[Array, "n cells anchors 4"]
    embedding: Float[Array, "n cells d"]


class DetectionHead(nn.Module):
    """Decodes boxes as YOLOv5 does. The class layer is a cosine one if there is a `logit_scale`."""

    class_count: int
    logit_scale: float | None
    maps: int
    anchors: int
    embedding: int

    def setup(self) -> None:
        small = nn.initializers.normal(0.01)
        # Objectness and four box offsets for each anchor. Stored weights have these names.
        self.places = [nn.Dense(5 * self.anchors, kernel_init=small) for _ in range(self.maps)]
        self.embeddings = [nn.Dense(self.embedding) for _ in range(self.maps)]
        self.classes = (
            heads.CosineLayer(self.class_count)
            if self.logit_scale
            else nn.Dense(self.class_count, kernel_init=small)
        )

    def __call__(self, maps: Sequence[Array], grid: Grid) -> DenseOutputs:
        flat = [x.reshape(len(x), -1, x.shape[-1]).astype(jnp.float32) for x in maps]
        raw, embedding = (
            jnp.concatenate([layer(x) for layer, x in zip(layers, flat, strict=True)], 1)
            for layers in (self.places, self.embeddings)
        )
        raw = raw.reshape(*raw.shape[:2], self.anchors, 5)
        shift = (2 * nn.sigmoid(raw[..., 1:3]) - 1) * grid.strides[:, None]
        half = ANCHOR_RATIO / 2 * nn.sigmoid(raw[..., 3:]) ** 2 * grid.anchors_wh
        centres = grid.centres_xy[:, None] + shift
        boxes = jnp.concatenate([centres - half, centres + half], -1)
        return DenseOutputs(raw[..., 0] + _OBJECTNESS_PRIOR, boxes, embedding)


class DetectionNetwork(nn.Module):
    network: Backbone
    head: DetectionHead

    def __call__(self, images: Float[Array, "n h w 3"], mode: Mode) -> DenseOutputs:
        maps = self.network(images.astype(mode.dtype), mode)
        return self.head(maps, self.grid(*images.shape[1:3]))

    def class_logits(self, embedding: Float[Array, "n d"]) -> Float[Array, "n classes"]:
        return (self.head.logit_scale or 1) * self.head.classes(embedding)

    def init_all(self, images: Float[Array, "n h w 3"], mode: Mode) -> Array:
        """Runs every layer, for `init`."""
        return self.class_logits(self(images, mode).embedding[0])

    @nn.nowrap
    def grid(self, height: int, width: int) -> Grid:
        parts = []
        for stride, anchors in self.network.ANCHORS.items():
            y, x = np.mgrid[stride / 2 : height : stride, stride / 2 : width : stride]
            centres, each = np.stack([x.ravel(), y.ravel()], -1), np.ones((x.size, 1))
            parts.append((centres, stride * each, each[..., None] * anchors))
        return Grid(*(np.concatenate(x, dtype=np.float32) for x in zip(*parts, strict=True)))


def build(
    network: str, width: float, class_count: int, logit_scale: float | None
) -> DetectionNetwork:
    backbone = NETWORKS[network]
    shape = len(backbone.ANCHORS), len(backbone.ANCHORS[8]), backbone.EMBEDDING
    return DetectionNetwork(backbone(width), DetectionHead(class_count, logit_scale, *shape))
