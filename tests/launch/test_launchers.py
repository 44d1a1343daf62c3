import csv
import os
import signal
import socket
import subprocess
import sys
from pathlib import Path

import pytest

from tests import samples

LAUNCH = Path(__file__).parents[2] / "launch"


def script(path, body):
    path.write_text(f"#!/usr/bin/env bash\n{body}\n")
    path.chmod(0o755)
    return path


def test_processes_share_out_the_gpus_and_a_failure_is_passed_on(tmp_path):
    job = script(tmp_path / "job", 'echo "$CUDA_VISIBLE_DEVICES $3"; [ "$3" = --process_id=0 ]')
    environment = os.environ | {"CUDA_VISIBLE_DEVICES": "4,5,6,7", "PROCESSES": "2"}
    done = subprocess.run([LAUNCH / "machine.sh", job], env=environment, capture_output=True)
    assert sorted(done.stdout.splitlines()) == [b"4,5 --process_id=0", b"6,7 --process_id=1"]
    assert done.returncode == 1


@pytest.mark.parametrize(("number", "requeues"), [(signal.SIGUSR1, True), (signal.SIGTERM, False)])
def test_a_slurm_job_waits_for_the_save_and_requeues_when_out_of_time(tmp_path, number, requeues):
    saving = "trap 'sleep 0.2; echo saved; exit 143' TERM"
    script(tmp_path / "srun", f'{saving}; echo $$ >pid; echo "$@"; while :; do sleep 0.05; done')
    script(tmp_path / "scancel", 'kill "$(cat pid)"')
    script(tmp_path / "scontrol", 'echo "$@"')
    slurm = {"SLURM_JOB_ID": "7", "SLURM_NTASKS": "2", "PATH": f"{tmp_path}:{os.environ['PATH']}"}
    options = {"cwd": tmp_path, "env": os.environ | slurm, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen([LAUNCH / "slurm.sh", "tsr"], **options) as job:
        assert job.stdout.readline() == "tsr --coordinator=auto\n"
        job.send_signal(number)
        if not requeues:
            os.kill(int((tmp_path / "pid").read_text()), signal.SIGTERM)
        assert job.stdout.read() == "saved\n" + "requeue 7\n" * requeues
    assert job.returncode == 143


@pytest.mark.parametrize(
    ("job", "tasks"),
    [
        ({"JOB_NUM_NODES": "8", "TASKS_PER_NODE": "16(x8)"}, 8),
        ({"JOB_NUM_NODES": "1", "TASKS_PER_NODE": "16"}, 1),
        ({"JOB_NUM_NODES": "2", "NTASKS_PER_NODE": "4"}, 8),
        ({"JOB_NUM_NODES": "4", "GPUS_PER_TASK": "1", "TASKS_PER_NODE": "2(x3),1"}, 7),
        ({"JOB_NUM_NODES": "2", "NTASKS": "3"}, 3),
    ],
)
def test_srun_gets_the_job_s_tasks_and_cores_and_several_get_a_coordinator(tmp_path, job, tasks):
    script(tmp_path / "srun", 'echo "$SLURM_NTASKS $SRUN_CPUS_PER_TASK $*"')
    slurm = {f"SLURM_{x}": y for x, y in (job | {"JOB_ID": "7", "CPUS_PER_TASK": "8"}).items()}
    slurm["PATH"] = f"{tmp_path}:{os.environ['PATH']}"
    said = subprocess.check_output([LAUNCH / "slurm.sh", "tsr"], env=slurm, text=True)
    assert said == f"{tasks} 8 tsr{' --coordinator=auto' * (tasks > 1)}\n"


def test_a_sweep_ends_in_means_and_spreads_over_seeds(tmp_path):
    body = (
        's=${2#*=} m=${3#*=}; [ "$m" != bad ] && echo "{\\"net-seed$s\\": {\\"f1\\": $((m + s))}}"'
    )
    flags = [f"--workdir={tmp_path}/runs", "--vary=seeds=0,2,4", "--vary=m=10,20,bad", "--gpus=0,1"]
    command = [sys.executable, LAUNCH / "sweep.py", *flags, "--", script(tmp_path / "job", body)]
    done = subprocess.run(command, capture_output=True, text=True)
    assert list(csv.reader(done.stdout.splitlines())) == [
        ["m", "figure", "runs", "mean", "spread"],
        ["10", "net/f1", "3", "12.0000", "2.0000"],
        ["20", "net/f1", "3", "22.0000", "2.0000"],
    ]
    assert (done.returncode, done.stderr.count("failed")) == (1, 3)


@pytest.mark.cluster
def test_a_sweep_of_real_runs_in_two_processes_each(signs, tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = str(free.getsockname()[1])
    settings = samples.as_flags(samples.TINY | {"steps": 2, "validations": 1, "data": signs})
    train = [LAUNCH / "machine.sh", sys.executable, "-m", "tsr_jax", "train", *settings]
    sweep = [sys.executable, LAUNCH / "sweep.py", f"--workdir={tmp_path}", "--vary=seed=0,1"]
    environment = os.environ | {"PROCESSES": "2", "PORT": port, "JAX_PLATFORMS": "cpu"}
    subprocess.run([*sweep, "--", *train], env=environment, check=True, timeout=600)
    assert "on 2 cpu" in (tmp_path / "seed=1.log").read_text()
    assert "validation/accuracy,2," in (tmp_path / "sweep.csv").read_text()


@pytest.mark.cluster
def test_a_sweep_of_a_real_experiment(tmp_path):
    sweep = [sys.executable, LAUNCH / "sweep.py", f"--workdir={tmp_path}", "--vary=seeds=0,1"]
    branin = [LAUNCH / "machine.sh", sys.executable, "-m", "experiments.branin"]
    subprocess.run([*sweep, "--", *branin], cwd=LAUNCH.parent, check=True, timeout=600)
    with (tmp_path / "sweep.csv").open() as file:
        rows = {x["figure"]: x for x in csv.DictReader(file)}
    ours, random = (rows[f"{x}_regret/median"] for x in ("bayesian", "random"))
    assert ours["runs"] == "2"
    assert float(ours["mean"]) < float(random["mean"])
