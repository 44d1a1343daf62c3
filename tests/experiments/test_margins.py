import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from experiments.margins import geometry


def test_angles_are_those_of_a_known_layout_at_any_scale_and_offset():
    degrees = np.radians([-10, 10, 50, 70, 170, 190])
    plane = np.array([[1, -1, 0], [1, 1, -2]]) / np.sqrt([[2], [6]])
    logits = 7 * np.stack([np.cos(degrees), np.sin(degrees)], 1) @ plane + 3
    measured = geometry.angles(logits, np.array([0, 0, 2, 2, 5, 5]))
    assert measured == pytest.approx({"within_deg": 10, "between_deg": (60 + 60 + 120) / 3})


# Stops at the first search, since that is where too many workers are refused.
FIRST_SEARCH = """
import runpy, sys, tsr_jax
from experiments.margins import subset
subset.write_table = lambda *_: None
tsr_jax.tune = lambda *_, workers, **__: sys.exit(f"{workers} workers")
runpy.run_module("experiments.margins", run_name="__main__", alter_sys=True)
"""


@pytest.mark.parametrize(
    ("devices", "flags", "said"),
    [
        (1, [], ["1 workers"]),
        (1, ["--help"], ["--workdir:", "--seeds:", "--budget:", "--workers:"]),
    ],
)
def test_the_experiment_suits_one_device_and_lists_its_flags(tmp_path, devices, flags, said):
    done = subprocess.run(
        [sys.executable, "-c", FIRST_SEARCH, f"--workdir={tmp_path}", *flags],
        cwd=Path(__file__).parents[2],
        env=os.environ | {"JAX_NUM_CPU_DEVICES": str(devices), "JAX_PLATFORMS": "cpu"},
        capture_output=True,
        text=True,
    )
    assert all(x in done.stdout + done.stderr for x in said), done.stderr
