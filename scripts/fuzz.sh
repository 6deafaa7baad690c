#!/usr/bin/env bash
## fuzz [OPTION...] [TARGET...]  fuzz the parsers, each for --seconds N (600) of CPU, --jobs N at once
source scripts/sanitizers.sh

seconds=600 jobs=$(nproc) targets=()
while (($#)); do
  case $1 in
    --seconds | --jobs)
      [[ ${2:-} =~ ^[1-9][0-9]*$ ]] || die "$1 needs a number above 0"
      declare "${1#--}=$2"
      shift
      ;;
    -*) die "fuzz has no option $1" ;;
    *) targets+=("$1") ;;
  esac
  shift
done

build_sanitized build-fuzz "-fsanitize=address,undefined,fuzzer-no-link -fno-sanitize=vptr,function -fno-sanitize-recover=all" \
  fuzzer traceconv
fuzzer=build-fuzz/fuzz/fuzzer
work=$PWD/build-fuzz/work
mapfile -t known < <("$fuzzer")
((${#targets[@]})) || targets=("${known[@]}")
for target in "${targets[@]}"; do
  [[ " ${known[*]} " == *" $target "* ]] || die "no target named '$target'; choose from ${known[*]}"
done

mkdir -p "$work"/{logs,findings}
scratch=$(mktemp -d "$work/tmp.XXXXXX")
trap 'rm -rf "$scratch"' EXIT
TRACECONV=build-fuzz/traceconv "$python" tests/fuzz_seeds.py "$work/corpus"

# For speed. Leaks are looked for once, at the end; libFuzzer's entropic schedule would take most of the time.
export ASAN_OPTIONS=malloc_context_size=2:quarantine_size_mb=32:allocator_release_to_os_interval_ms=-1:${ASAN_OPTIONS:-}

# run_fuzzer TARGET ARGUMENT...: adds to the target's log, and to the list of its runs' CPU times.
run_fuzzer() {
  local flags=()
  [[ -e $work/corpus/$1.flags ]] && mapfile -t flags <"$work/corpus/$1.flags"
  echo "To try one file: $fuzzer --target=$1 ${flags[*]} FILE" >>"$work/logs/$1.log"
  TMPDIR=$scratch /usr/bin/time -q -a -f '%U %S' -o "$work/logs/$1.time" "$fuzzer" "--target=$1" "${flags[@]}" \
    -timeout=60 -rss_limit_mb=2048 -malloc_limit_mb=512 -detect_leaks=0 "${@:2}" &>>"$work/logs/$1.log"
}

cpu_seconds() { awk '{ sum += $1 + $2 } END { print int(sum) }' "$work/logs/$1.time"; }

# libFuzzer's limits are in wall time, so on a busy machine an input can time out that is quick when tried again.
was_only_starved() {
  local input
  input=$(compgen -G "$work/findings/$1-timeout-*") && run_fuzzer "$1" "$input" && rm "$input"
}

# Prints one line, and leaves TARGET.failed if there is a finding.
fuzz_target() {
  local log=$work/logs/$1.log folders=("$work/corpus/$1") verdict=clean left=$seconds start=$SECONDS
  mkdir -p "$work/corpus/$1"
  [[ -d testdata/fuzz/$1 ]] && folders+=("testdata/fuzz/$1")
  rm -f "$log" "$work/logs/$1.time"
  while ((left > 0)); do
    if ! run_fuzzer "$1" -max_total_time=$((left + 5)) -print_final_stats=1 -entropic=0 \
      -artifact_prefix="$work/findings/$1-" "${folders[@]}" && ! was_only_starved "$1"; then
      verdict="FAILED: see $log"
      touch "$scratch/$1.failed"
      break
    fi
    left=$((seconds - $(cpu_seconds "$1")))
  done
  printf '%-14s %6d %6d %11d  %s\n' "$1" $((SECONDS - start)) "$(cpu_seconds "$1")" \
    "$(awk '/^stat::number_of_executed_units/ { sum += $2 } END { print sum + 0 }' "$log")" "$verdict"
}

printf '%-14s %6s %6s %11s\n' target "wall s" "CPU s" executions
for target in "${targets[@]}"; do
  while (($(jobs -pr | wc -l) >= jobs)); do wait -n; done
  fuzz_target "$target" &
done
wait
! compgen -G "$scratch/*.failed" >/dev/null || die "the inputs that failed are in $work/findings"
