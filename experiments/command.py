"""The time and memory of a whole `tsr` command, on Linux."""

import os
import re
import subprocess
import sys
import threading
import time
from pathlib import Path

_LOOK_EVERY_S = 0.02


def tsr(*arguments: object) -> dict[str, float]:
    """`own_gigabytes` leaves out mapped files, which the system can drop. It is sampled."""
    began, command = time.perf_counter(), [sys.executable, "-m", "tsr_jax", *map(str, arguments)]
    process, ended, own_kb = (
        subprocess.Popen(command, stdout=subprocess.DEVNULL),
        threading.Event(),
        [0],
    )

    def watch(status: int) -> None:
        while not ended.wait(_LOOK_EVERY_S):
            sizes = re.findall(rb"Rss(?:Anon|Shmem):\s*(\d+)", os.pread(status, 4096, 0))
            own_kb.append(sum(map(int, sizes)))

    with Path(f"/proc/{process.pid}/status").open() as status:
        (watcher := threading.Thread(target=watch, args=[status.fileno()])).start()
        os.waitid(os.P_PID, process.pid, os.WEXITED | os.WNOWAIT)
        seconds = time.perf_counter() - began
        ended.set()
        watcher.join()
    _, failure, usage = os.wait4(process.pid, 0)
    if failure:
        raise SystemExit(f"tsr {arguments[0]} failed.")
    memory = {"gigabytes": usage.ru_maxrss, "own_gigabytes": max(own_kb)}
    return {"seconds": round(seconds, 2)} | {x: round(y * 1024e-9, 2) for x, y in memory.items()}


def simulated_scan(folder: Path, km: float, seed: int) -> Path:
    scan = folder / f"{km}km-seed{seed}.csv"
    if not scan.exists():
        tsr("simulate", f"--km={km}", f"--seed={seed}", f"--out={scan}")
    return scan
