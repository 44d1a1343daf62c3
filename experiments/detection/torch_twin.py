"""The compact detector and its classifier in PyTorch. It needs PyTorch, NumPy and Pillow alone.

It reads the job as a line of JSON, and answers each further line with the seconds that a pass over
the files took and what it found. Batch norm is folded into the convolutions, the layout is
channels-last, and a thread decodes ahead.
"""

import concurrent.futures
import json
import sys
import time
from typing import TypedDict

import numpy as np
import torch
from PIL import Image
from torch.nn import functional as F

from experiments.torch_networks import Network

_LARGEST_PX, _STRIDE, _ANCHOR_PX = 64, 8, 32


class Job(TypedDict):
    """What `speed.py` sends. Each model is the files of its backbone and of its head."""

    detector: list[str]
    classifier: list[str]
    paths: list[str]
    classes: list[str]
    threshold: float
    unknown_logit: float
    logit_scale: float
    view_share: float


def load_weights(name: str, files: list[str]) -> tuple[Network, dict[str, torch.Tensor]]:
    network, head = files
    return (
        Network(name, network, fold=True).to(memory_format=torch.channels_last),
        {x.partition("/")[2]: torch.from_numpy(y) for x, y in np.load(head).items()},
    )


class Twin:
    def __init__(self, job: Job) -> None:
        self.job = job
        self.backbone, self.box_head = load_weights("detector", job["detector"])
        self.classifier, head = load_weights("classifier", job["classifier"])
        self.norm = [head[f"BatchNorm_0/{x}"] for x in ("mean", "var", "scale", "bias")]
        self.directions = F.normalize(head["classes/kernel"], dim=0)
        places = torch.arange(32.0)
        self.blur = torch.softmax(-0.5 * ((places[:, None] - places) / (32 / 12)) ** 2, 1)

    def level(self, pixels: np.ndarray, scale: int, *, is_last: bool) -> torch.Tensor:
        """Rows of left, top, right, bottom and objectness."""
        height, width, _ = pixels.shape
        x = F.pad(torch.from_numpy(pixels), (0, 0, 0, -width % 16, 0, -height % 16), value=96)
        x = x.float().div_(255).add_(0.04).log_().add_(1.1)[None].permute(0, 3, 1, 2)
        cells = self.backbone(x)[0][0].permute(1, 2, 0)
        raw = cells @ self.box_head["places_0/kernel"] + self.box_head["places_0/bias"]
        objectness = torch.sigmoid(raw[..., 0] - 5)
        places = torch.nonzero(objectness >= self.job["threshold"])
        chosen = torch.sigmoid(raw[places[:, 0], places[:, 1], 1:])
        centres = _STRIDE * (places.flip(1) + 2 * chosen[:, :2] - 0.5)
        half = 2 * _ANCHOR_PX * chosen[:, 2:] ** 2
        side = 2 * half.amax(1)
        fits = (is_last | (side <= 1.2 * _LARGEST_PX)) & (
            (scale == 1) | (side >= 0.8 * _LARGEST_PX / 3)
        )
        score = objectness[places[:, 0], places[:, 1], None]
        return torch.cat([scale * (centres - half), scale * (centres + half), score], 1)[fits]

    def detect_boxes(self, levels: list[np.ndarray]) -> np.ndarray:
        rows = [self.level(x, 3**n, is_last=x is levels[-1]) for n, x in enumerate(levels)]
        found, kept = torch.cat(rows).numpy(), np.zeros((0, 5), np.float32)
        found[:, :4] = found[:, :4].clip(0, levels[0].shape[1::-1] * 2)
        for box in found[np.argsort(-found[:, 4])]:
            low, high = np.maximum(box[:2], kept[:, :2]), np.minimum(box[2:4], kept[:, 2:4])
            intersection, own = (high - low).clip(0).prod(1), (box[2:4] - box[:2]).prod()
            union = own + (kept[:, 2:4] - kept[:, :2]).prod(1) - intersection
            if not ((intersection > 0.4 * union) | (intersection > 0.8 * own)).any():
                kept = np.vstack([kept, box])
        return kept

    def classify(self, crops: list[np.ndarray]) -> torch.Tensor:
        x = torch.from_numpy(np.stack(crops)).permute(0, 3, 1, 2) / 255
        view = torch.eye(2, 3).expand(len(x), 2, 3) * self.job["view_share"]
        grid = F.affine_grid(view, [len(x), 3, 32, 32], align_corners=False)
        x = F.grid_sample(x, grid, padding_mode="border", align_corners=False)
        x = (x - x.mean((1, 2, 3), True)) / (x.std((1, 2, 3), keepdim=True) + 1 / 255)
        grey = x.mean(1, True)
        detail = grey - self.blur @ grey @ self.blur.T
        x = torch.cat([x, detail * torch.rsqrt(self.blur @ detail**2 @ self.blur.T + 0.01)], 1)
        x = x.contiguous(memory_format=torch.channels_last)
        x = F.normalize(F.batch_norm(self.classifier(x)[0], *self.norm))
        logits = self.job["logit_scale"] * x @ self.directions
        return F.pad(logits, (0, 1), value=self.job["unknown_logit"]).softmax(1)

    def detect(self, levels: list[np.ndarray]) -> list[str]:
        found, frame, crops = self.detect_boxes(levels), levels[0], []
        for box in found[:, :4]:
            margin = np.maximum(0.1 * (box[2:] - box[:2]), 3)
            left, top, right, bottom = np.rint(box + np.concatenate([-margin, margin])).astype(int)
            rows = frame.take(range(top, bottom), 0, mode="clip")
            crop = Image.fromarray(rows.take(range(left, right), 1, mode="clip"))
            crops.append(np.asarray(crop.resize((40, 40), Image.Resampling.BICUBIC)))
        if not crops:
            return []
        score, best = self.classify(crops).max(1)
        return [
            self.job["classes"][x]
            for x in best[score.numpy() * found[:, 4] >= self.job["threshold"]]
        ]


def decode_pyramid(path: str) -> list[np.ndarray]:
    levels = [Image.open(path).convert("RGB")]
    while min(levels[-1].size) > _LARGEST_PX:
        levels.append(levels[-1].reduce(3))
    return [np.array(x) for x in levels]


@torch.inference_mode()
def main() -> None:
    twin = Twin(json.loads(sys.stdin.readline()))
    print(json.dumps({"version": torch.__version__}), flush=True)
    for _ in sys.stdin:
        start, paths = time.perf_counter(), twin.job["paths"]
        with concurrent.futures.ThreadPoolExecutor(1) as pool:
            frames = zip(paths, pool.map(decode_pyramid, paths), strict=True)
            found = [(path, label) for path, levels in frames for label in twin.detect(levels)]
        print(json.dumps({"seconds": time.perf_counter() - start, "found": found}), flush=True)


if __name__ == "__main__":
    main()
