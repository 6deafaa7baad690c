#!/usr/bin/env bash
## test [--full] [PYTEST...]  build, then run the unit tests and the end-to-end tests; --full adds the slow ones
source scripts/common.sh

selection=(-m "not full")
if [[ ${1:-} == --full ]]; then
  selection=()
  shift
fi

need_package_lists build test
need_oracles
configure build -DTRACECONV_TESTS=ON
build all

# Both suites run even if the first fails, so that one run shows every failure.
status=0
ctest --test-dir build --parallel "$(nproc)" --output-on-failure --no-tests=error --progress || status=1
"$python" -m pytest -n 2 "${selection[@]}" "$@" || status=1
exit "$status"
