#!/usr/bin/env bash
# A Slurm job that goes back into the queue when it is pre-empted or out of time, and then resumes.
#
#   sbatch --nodes=8 --ntasks-per-node=8 --gres=gpu:8 launch/slurm.sh tsr train --workdir=...
#   sbatch --nodes=8 --gres=gpu:8 launch/slurm.sh tsr train --workdir=...
#   sbatch --gres=gpu:8 launch/slurm.sh python -m experiments.margins --workdir=...
#
# Several tasks are for `tsr train`. There is one on each node unless you ask for more, and the
# tasks of a node share out its GPUs.
#SBATCH --job-name=tsr
#SBATCH --cpus-per-task=8
#SBATCH --requeue
#SBATCH --open-mode=append
#SBATCH --signal=B:USR1@180
set -uo pipefail

# sbatch need not set SLURM_NTASKS unless it was given --ntasks. srun takes its count from it.
if [[ -z ${SLURM_NTASKS:-} ]]; then
  SLURM_NTASKS=$((${SLURM_JOB_NUM_NODES:-${SLURM_NNODES:-1}} * ${SLURM_NTASKS_PER_NODE:-1}))
  if [[ -n ${SLURM_NTASKS_PER_GPU:-}${SLURM_GPUS_PER_TASK:-} && -n ${SLURM_TASKS_PER_NODE:-} ]]; then
    # The GPUs set the count. Slurm writes 2(x3),1 for 2*3+1.
    SLURM_NTASKS=$(($(tr -d '()' <<<"$SLURM_TASKS_PER_NODE" | tr 'x,' '*+')))
  fi
  export SLURM_NTASKS
fi
# In Slurm 22.05, srun does not inherit --cpus-per-task from sbatch.
if [[ -n ${SLURM_CPUS_PER_TASK:-} ]]; then export SRUN_CPUS_PER_TASK=$SLURM_CPUS_PER_TASK; fi

command=("$@")
if ((SLURM_NTASKS > 1)); then command+=(--coordinator=auto); fi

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
