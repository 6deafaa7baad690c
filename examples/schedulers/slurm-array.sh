#!/usr/bin/env bash
# Converts a folder of traces as a Slurm job array, one shard for each task:
#   sbatch --array=0-15 slurm-array.sh TRACES OUT FORMAT [TRACECONV_OPTION...]
# Every node must see TRACES and OUT. To try again, submit the whole array again: what is done is skipped.
#SBATCH --job-name=traceconv
#SBATCH --cpus-per-task=4
#SBATCH --mem=4G
#SBATCH --time=2:00:00
#SBATCH --requeue
#SBATCH --open-mode=append
set -u
max_restarts=3

if (($# < 3)) || [[ ${SLURM_ARRAY_TASK_MIN:-} != 0 ]] || ((SLURM_ARRAY_TASK_MAX + 1 != SLURM_ARRAY_TASK_COUNT)); then
  echo "usage: sbatch --array=0-LAST slurm-array.sh TRACES OUT FORMAT [TRACECONV_OPTION...]" >&2
  exit 2
fi

limits=(--jobs "${SLURM_CPUS_PER_TASK:-1}")
# The quarter that is left is for symbol files, which the budget does not count.
[[ ${SLURM_MEM_PER_NODE:-0} != 0 ]] && limits+=(--memory "$((SLURM_MEM_PER_NODE * 3 / 4))M")

traceconv batch "$1" --out-dir "$2" --to "$3" "${@:4}" "${limits[@]}" --resume \
  --shard "$SLURM_ARRAY_TASK_ID/$SLURM_ARRAY_TASK_COUNT" --report "$2/report-$SLURM_ARRAY_TASK_ID.jsonl"
code=$?

# Only a failure of the machine is worth another try. With 1 and 3 the shard is finished, and its report names the
# bad files.
if ((code == 4 && ${SLURM_RESTART_COUNT:-0} < max_restarts)); then
  scontrol requeue "${SLURM_ARRAY_JOB_ID}_$SLURM_ARRAY_TASK_ID"
fi
exit "$code"
