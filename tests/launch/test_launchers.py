import csv
import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest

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
