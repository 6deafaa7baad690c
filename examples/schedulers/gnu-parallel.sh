#!/usr/bin/env bash
# Converts a folder of traces with GNU parallel, one shard for each job:
#   gnu-parallel.sh SHARDS TRACES OUT FORMAT [TRACECONV_OPTION...]
# To spread the shards over machines that all see TRACES and OUT, give parallel its options in the environment:
#   PARALLEL='--sshloginfile hosts --workdir .' gnu-parallel.sh 64 traces out nettrace
set -u
tries=3

if (($# < 4)) || [[ ! $1 =~ ^[1-9][0-9]*$ ]]; then
  echo "usage: gnu-parallel.sh SHARDS TRACES OUT FORMAT [TRACECONV_OPTION...]" >&2
  exit 2
fi
shards=$1 traces=$2 out=$3 format=$4
log=$(mktemp) || exit 4
trap 'rm -f "$log"' EXIT

# Each try runs every shard, but --resume converts only what is missing.
for ((try = 1; try <= tries; ++try)); do
  seq 0 $((shards - 1)) | parallel --quote --joblog "$log" \
    traceconv batch "$traces" --out-dir "$out" --to "$format" "${@:5}" --jobs 1 --resume \
    --shard "{}/$shards" --report "$out/report-{}.jsonl"

  # The gravest code of any shard. One that was killed, or that never ran, counts as a failure of the machine.
  code=$(awk -F '\t' -v shards="$shards" '
    NR > 1 { seen[$8 != 0 || $7 < 0 || $7 > 4 ? 4 : $7] = 1 }
    END { print (2 in seen) ? 2 : (4 in seen) || NR <= shards ? 4 : (1 in seen) ? 1 : (3 in seen) ? 3 : 0 }' "$log")
  ((code == 4)) || break
done
exit "$code"
