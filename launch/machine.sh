#!/usr/bin/env bash
# Runs a command on the GPUs of this machine.
#
#   launch/machine.sh python -m experiments.margins --workdir=runs/margins --budget=paper
#   PROCESSES=4 launch/machine.sh tsr train --data=gtsrb --batch_size=1024 --workdir=runs/de
#
# One process drives all the GPUs. If it cannot load batches fast enough, `tsr train` can be
# several, which share out $CUDA_VISIBLE_DEVICES or else all GPUs, and meet on $PORT.
set -euo pipefail
processes=${PROCESSES:-1}
if ((processes == 1)); then exec "$@"; fi

listed=${CUDA_VISIBLE_DEVICES-$(nvidia-smi --query-gpu=uuid --format=csv,noheader 2>/dev/null | paste -sd, || true)}
IFS=, read -ra gpus <<<"$listed"
if ((${#gpus[@]} % processes)); then
  echo "${#gpus[@]} GPUs do not divide among $processes processes; set PROCESSES to a divisor." >&2
  exit 2
fi
each=$((${#gpus[@]} / processes))

children=()
trap 'kill -TERM "${children[@]}" 2>/dev/null || true' TERM INT
for ((id = 0; id < processes; id++)); do
  own=$(IFS=, && echo "${gpus[*]:id*each:each}")
  CUDA_VISIBLE_DEVICES=$own "$@" --coordinator="127.0.0.1:${PORT:-29517}" \
    --process_count="$processes" --process_id="$id" &
  children+=($!)
done

status=0
for child in "${children[@]}"; do
  # A trapped signal ends `wait`, while the child goes on saving.
  while code=0 && { wait "$child" || code=$?; } && kill -0 "$child" 2>/dev/null; do :; done
  if ((code > status)); then status=$code; fi
done
exit "$status"
