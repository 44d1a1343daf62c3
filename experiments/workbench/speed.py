"""How soon the workbench is usable on a surveyed scan of 437 km, and how quickly it answers.

    python -m experiments.workbench.speed --workdir=runs/survey_speed

It needs Chromium. Each time ends when the page has drawn the result and, for an edit, shows it as
saved.
"""

import shutil
import signal
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from playwright.sync_api import Page, sync_playwright

from experiments import frame
from experiments.command import simulated_scan, tsr

_KM, _TURNS = 437, 20
_READY = "#strips[aria-busy=false]"
_TIMED = """async ([kind, row]) => {
  const [act, { moveTo }, { state }, { enqueue }] = await Promise.all(
    ["scan/actions", "scan/camera", "scan/store", "server"].map((x) => import(`./view/${x}.js`)));
  const frame = () => new Promise(requestAnimationFrame);
  const pixels = Array.from({ length: 40 }, (_, i) => [row + (i >> 2), 2 + (i % 4)]);
  const [began, before] = [performance.now(), state.revision];
  await {
    jump: () => moveTo(row),
    brush: () => act.edit("brush", { pixels, erase: false }),
    undo: () => act.undoOrRedo(true),
    next_alarm: () => act.nextAlarm(1),
    dismiss: () => act.dismiss(),
    set_type: () => act.setType("UNK"),
    check: () => act.check(true),
  }[kind]();
  await enqueue(() => {});
  do await frame(); while (document.getElementById("strips").ariaBusy === "true");
  if (state.revision === before && !["jump", "next_alarm"].includes(kind)) throw new Error(kind);
  return performance.now() - began;
}"""
_KINDS = ("jump", "brush", "undo", "next_alarm", "dismiss", "set_type", "check")


def latencies_ms(page: Page, seed: int) -> dict[str, object]:
    rows = page.evaluate("fetch('api/metadata').then((x) => x.json()).then((x) => x.rows)")
    places = np.random.default_rng(seed).integers(rows - 20_000, size=_TURNS).tolist()
    times = np.array([[page.evaluate(_TIMED, [kind, x]) for kind in _KINDS] for x in places])
    return {
        kind: {"median": round(np.median(x)), "worst": round(x.max())}
        for kind, x in zip(_KINDS, times.T, strict=True)
    }


def measure(page: Page, scan: Path, seed: int) -> dict[str, object]:
    with tempfile.TemporaryDirectory(dir=frame.workdir()) as scratch:
        tsr("survey", str(scan), f"--out={scratch}/report")
        command = [sys.executable, "-m", "tsr_jax", "review", scan, f"--corrections={scratch}"]
        began = time.perf_counter()
        with subprocess.Popen(list(map(str, command)), stdout=subprocess.PIPE, text=True) as server:
            try:
                assert server.stdout
                page.goto(server.stdout.readline().split()[-1])
                page.wait_for_selector(_READY)
                usable_s = round(time.perf_counter() - began, 2)
                return {"usable_s": usable_s, "ms": latencies_ms(page, seed)}
            finally:
                server.send_signal(signal.SIGINT)


def main() -> None:
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_page(viewport={"width": 1366, "height": 720})
        scans = {x: simulated_scan(frame.workdir(), _KM, x) for x in frame.seeds()}
        results = {f"seed{seed}": measure(page, x, seed) for seed, x in scans.items()}
    frame.publish("workbench_speed", {"data": "simulated", "km": _KM, **results})


if __name__ == "__main__":
    frame.run(main)
