"""The time and memory of `tsr survey` on a simulated scan as long as the paper's data.

python -m experiments.markings.speed --workdir=runs/survey_speed
"""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from experiments import frame

KM = 437


def tsr(*arguments: str) -> dict[str, float]:
    began = time.perf_counter()
    process = subprocess.Popen([sys.executable, "-m", "tsr_jax", *arguments], stdout=sys.stderr)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise SystemExit(f"tsr {arguments[0]} failed.")
    seconds = time.perf_counter() - began
    return {"seconds": round(seconds, 1), "gigabytes": round(usage.ru_maxrss * 1024 / 1e9, 2)}


def long_scan(seed: int) -> Path:
    scan = frame.workdir() / f"seed{seed}.csv"
    if not scan.exists():
        tsr("simulate", f"--km={KM}", f"--seed={seed}", f"--out={scan}")
    return scan


def main() -> None:
    results = {}
    for seed in frame.seeds():
        with tempfile.TemporaryDirectory(dir=frame.workdir()) as out:
            results[f"seed{seed}"] = tsr("survey", str(long_scan(seed)), f"--out={out}")
    frame.publish("markings_speed", {"data": "simulated", "km": KM, **results})


if __name__ == "__main__":
    frame.run(main)
