#!/usr/bin/env bash
## demo                       build, and convert a bundled perf recording to NetTrace
source scripts/common.sh

need_package_lists build
build traceconv

convert=(build/traceconv testdata/perf/fp.data -o build/demo.nettrace
  --symfs testdata/perf/symfs --kallsyms testdata/perf/kallsyms)
printf '\n$ %s\n' "${convert[*]}"
"${convert[@]}"

cat <<'TEXT'

To see the result, open build/demo.nettrace in PerfView 3.1.21 or later, and double-click "CPU Stacks".
Without Windows, either of these shows the same stacks:
  tools/nettrace-check/run folded build/demo.nettrace       read by PerfView's own library; needs the .NET 10 SDK
  build/traceconv build/demo.nettrace -o build/demo.html    a flame graph for any browser
TEXT
