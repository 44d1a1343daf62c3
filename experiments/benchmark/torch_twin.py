"""Trains or runs one of our networks in PyTorch.

It reads the job as a line of JSON, and answers with its first loss, which must be ours. Each
further line is a way to run and a number of steps, and is answered with their seconds.
"""

import json
import sys
import time

import numpy as np
import torch
from torch import Tensor

from experiments.torch_networks import Network

_DEVICE = "cuda" if torch.cuda.is_available() else "cpu"


def main() -> None:
    job = json.loads(sys.stdin.readline())
    torch.backends.cudnn.benchmark = True
    torch.set_float32_matmul_precision("high" if _DEVICE == "cuda" else "highest")
    torch.set_grad_enabled(job["train"])
    network = Network(job["network"], job["weights"], fold=not job["train"])
    network.to(_DEVICE, memory_format=torch.channels_last).train(job["train"])
    images = torch.from_numpy(np.load(job["images"])).to(_DEVICE).permute(0, 3, 1, 2)
    optimizer = torch.optim.AdamW(network.parameters(), job["learning_rate"], fused=True)
    compiled = torch.compile(network, options={"freezing": not job["train"]})
    ways = {"eager": network, "compiled": compiled}

    def run(way: str) -> list[Tensor]:
        with torch.autocast(_DEVICE, torch.bfloat16, enabled=job["bfloat16"]):
            return ways[way](images)

    def loss(outputs: list[Tensor]) -> Tensor:
        return torch.stack([x.float().square().mean() for x in outputs]).sum()

    facts = {"version": torch.__version__, "device": _DEVICE, "loss": loss(run("eager")).item()}
    print(json.dumps(facts), flush=True)
    for way, steps in map(json.loads, sys.stdin):
        start = time.perf_counter()
        for _ in range(steps):
            outputs = run(way)
            if job["train"]:
                optimizer.zero_grad()
                loss(outputs).backward()
                optimizer.step()
        if _DEVICE == "cuda":
            torch.cuda.synchronize()
        print(time.perf_counter() - start, flush=True)


if __name__ == "__main__":
    main()
