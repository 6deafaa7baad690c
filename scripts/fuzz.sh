#!/usr/bin/env bash
## fuzz [OPTION...] [TARGET...]  fuzz the parsers, each for --seconds N (600), --jobs N at once (one a core)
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

mkdir -p "$work"/{tmp,logs,findings}
"$python" fuzz/seeds.py build-fuzz/traceconv "$work/corpus"

# For speed. Leaks are looked for once, at the end; libFuzzer's entropic schedule would take most of the time.
export ASAN_OPTIONS=malloc_context_size=2:quarantine_size_mb=32:allocator_release_to_os_interval_ms=-1:${ASAN_OPTIONS:-}

# Prints one line, and leaves LOG.failed if there is a finding.
fuzz_target() {
  local log=$work/logs/$1.log folders=("$work/corpus/$1") verdict=clean
  [[ -d testdata/fuzz/$1 ]] && folders+=("testdata/fuzz/$1")
  if ! TMPDIR=$work/tmp /usr/bin/time -q -f '%e %U %S' -o "$log.time" "$fuzzer" "--target=$1" \
    -max_total_time="$seconds" -timeout=60 -rss_limit_mb=2048 -malloc_limit_mb=512 -print_final_stats=1 \
    -entropic=0 -detect_leaks=0 -artifact_prefix="$work/findings/$1-" "${folders[@]}" &>"$log"; then
    verdict="FAILED: see $log"
    touch "$log.failed"
  fi
  awk -v name="$1" -v verdict="$verdict" -v runs="$(sed -n 's/^stat::number_of_executed_units: *//p' "$log")" \
    '{ printf "%-14s %6.0f %6.0f %11d  %s\n", name, $1, $2 + $3, runs, verdict }' "$log.time"
}

rm -f "$work"/logs/*.failed
printf '%-14s %6s %6s %11s\n' target "wall s" "CPU s" executions
for target in "${targets[@]}"; do
  while (($(jobs -pr | wc -l) >= jobs)); do wait -n; done
  fuzz_target "$target" &
done
wait
rm -rf "$work/tmp"
! compgen -G "$work/logs/*.failed" >/dev/null || die "the inputs that failed are in $work/findings"
