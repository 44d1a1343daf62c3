"""The PyTorch side. It needs only PyTorch, so any Python that has it can run this file.

It reads the job as a line of JSON, prints its parameter count, and then answers each line that
holds a number of steps with the seconds that they took.
"""

import json
import sys
import time
from typing import Any

import torch
from torch import nn


def build(job: dict[str, Any]) -> nn.Module:
    modules: list[nn.Module] = []
    channels, side = job["input_channels"], job["image_size"]
    for features, pooled in job["layers"]:
        pool = [nn.MaxPool2d(2)] if pooled else []
        activation = [nn.BatchNorm2d(features), nn.ReLU(inplace=True)]
        modules.append(nn.Conv2d(channels, features, 3, padding=1, bias=False))
        modules += pool + activation if job["pool_first"] else activation + pool
        channels, side = features, side // 2 if pooled else side
    modules.append(nn.Flatten())
    size = channels * side * side
    if features := job["features"]:
        modules += [nn.Linear(size, features, bias=False), nn.BatchNorm1d(features), nn.ReLU()]
        size = features
    return nn.Sequential(*modules, nn.Linear(size, job["class_count"]))


def main() -> None:
    job = json.loads(sys.stdin.readline())
    torch.manual_seed(job["seed"])
    model = build(job).to(memory_format=torch.channels_last)
    optimizer = torch.optim.AdamW(model.parameters(), job["learning_rate"], fused=True)
    shape = (job["batch_size"], job["input_channels"], job["image_size"], job["image_size"])
    images = torch.randn(shape).contiguous(memory_format=torch.channels_last)
    labels = torch.randint(job["class_count"], shape[:1])
    parameters = sum(parameter.numel() for parameter in model.parameters())
    print(json.dumps({"parameters": parameters, "version": torch.__version__}), flush=True)
    for line in sys.stdin:
        start = time.perf_counter()
        for _ in range(int(line)):
            optimizer.zero_grad()
            nn.functional.cross_entropy(model(images), labels).backward()
            optimizer.step()
        print(time.perf_counter() - start, flush=True)


if __name__ == "__main__":
    main()
