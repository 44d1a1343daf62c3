#!/usr/bin/env python
"""Runs a command for each combination of some flags, and ends in a table of means and spreads.

  launch/sweep.py --workdir=runs/m2 --vary=seed=0,1,2 --vary=m2=0.2,0.35 -- tsr train --data=gtsrb
  launch/sweep.py --workdir=runs/b --vary=seeds=0,1,2 --gpus=0,1 -- python -m experiments.ablation

The figures are those that the command prints as JSON, or else its last validation's. The spread is
the standard deviation over `seed` or `seeds`. The same command resumes.
"""

import collections
import concurrent.futures
import contextlib
import itertools
import json
import os
import queue
import re
import statistics
import subprocess
import sys
import urllib.parse
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from absl import app, flags

from tsr_jax.data.tabular import tables
from tsr_jax.training.metrics import read_metrics

_WORKDIR = flags.DEFINE_string("workdir", None, "Holds a workdir for each run.", required=True)
_VARY = flags.DEFINE_multi_string("vary", None, "NAME=A,B,C for a flag.", required=True)
_GPUS = flags.DEFINE_list("gpus", [], "Runs one on each at once. By default each run has them all.")
flags.register_validator(
    "vary", lambda x: all(re.fullmatch(r"\w+=.+", y) for y in x or ()), "Write --vary=NAME=A,B,C."
)
_SEEDS = ("seed", "seeds")
Setting = tuple[tuple[str, str], ...]


def numbers(tree: Any, name: str = "") -> Iterator[tuple[str, float]]:
    """Each under its path, without the seed that an experiment puts in its keys."""
    if isinstance(tree, dict | list):
        for key, branch in tree.items() if isinstance(tree, dict) else enumerate(tree):
            yield from numbers(branch, f"{name}/{re.sub(r'-?seed[0-9]+', '', str(key))}".strip("/"))
    elif isinstance(tree, int | float):
        yield name, tree


def run(
    command: Sequence[str], setting: Setting, gpus: queue.Queue[str]
) -> dict[str, float] | None:
    folder = Path(_WORKDIR.value, urllib.parse.urlencode(setting).replace("&", ","))
    log, gpu = folder.with_name(f"{folder.name}.log"), gpus.get()
    with log.open("ab") as file:
        done = subprocess.run(
            [*command, f"--workdir={folder}", *(f"--{x}={y}" for x, y in setting)],
            env=os.environ | ({"CUDA_VISIBLE_DEVICES": gpu} if gpu else {}),
            stdout=subprocess.PIPE,
            stderr=file,
        )
    gpus.put(gpu)
    print(f"{folder.name}: {f'failed; see {log}' if done.returncode else 'done'}", file=sys.stderr)
    if done.returncode:
        return None
    with contextlib.suppress(ValueError):
        return dict(numbers(json.loads(done.stdout)))
    return {x: y for row in read_metrics(folder) for x, y in row.items() if "validation/" in x}


def summary(results: Mapping[Setting, dict[str, float] | None]) -> list[list[tables.Cell]]:
    groups = collections.defaultdict(list)
    for setting, figures in results.items():
        for name, value in (figures or {}).items():
            groups[*(y for x, y in setting if x not in _SEEDS), name].append(value)
    names = [x for x, _ in next(iter(results)) if x not in _SEEDS]
    rows: list[list[tables.Cell]] = [[*names, "figure", "runs", "mean", "spread"]]
    for key, values in groups.items():
        spread = statistics.stdev(map(float, values)) if len(values) > 1 else None
        rows.append([*key, len(values), statistics.fmean(values), spread])
    return rows


def main(arguments: Sequence[str]) -> int:
    if not (command := arguments[1:]):
        raise app.UsageError("Give the command after --.")
    varied = dict(x.split("=", 1) for x in _VARY.value)
    settings = list(itertools.product(*([(x, z) for z in y.split(",")] for x, y in varied.items())))
    Path(_WORKDIR.value).mkdir(parents=True, exist_ok=True)
    gpus: queue.Queue[str] = queue.Queue()
    for gpu in _GPUS.value or [""]:
        gpus.put(gpu)
    with concurrent.futures.ThreadPoolExecutor(gpus.qsize()) as pool:
        found = pool.map(lambda x: run(command, x, gpus), settings)
        results = dict(zip(settings, found, strict=True))
    tables.write_table(Path(_WORKDIR.value, "sweep.csv"), rows := summary(results))
    print(tables.table_text(rows), end="")
    return int(None in results.values())


if __name__ == "__main__":
    app.run(main)
