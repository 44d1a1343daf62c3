#!/usr/bin/env bash
# A Slurm job that goes back into the queue when it is pre-empted or out of time, and then resumes.
#
#   sbatch --nodes=8 --ntasks-per-node=8 --gres=gpu:8 launch/slurm.sh tsr train --workdir=...
#   sbatch --gres=gpu:8 launch/slurm.sh python -m experiments.margins --workdir=...
#
# Several tasks are for `tsr train`, with a GPU each. A single task uses all of its GPUs.
#SBATCH --job-name=tsr
#SBATCH --cpus-per-task=8
#SBATCH --requeue
#SBATCH --open-mode=append
#SBATCH --signal=B:USR1@180
set -uo pipefail

command=("$@")
if ((${SLURM_NTASKS:-1} > 1)); then command+=(--coordinator=auto); fi

# Slurm itself requeues a pre-empted job, after a SIGTERM on which the run saves. It does not
# requeue one that is out of time, so that is done here. A cancelled job stays cancelled.
out_of_time=0
trap 'out_of_time=1; scancel --signal=TERM "$SLURM_JOB_ID"' USR1
trap : TERM
srun "${command[@]}" &
step=$!
while status=0 && { wait "$step" || status=$?; } && kill -0 "$step" 2>/dev/null; do :; done
if ((out_of_time && status)); then scontrol requeue "$SLURM_JOB_ID"; fi
exit "$status"
