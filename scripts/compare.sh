#!/usr/bin/env bash
## compare OLD [PATH...]      convert testdata and the corpus with an older traceconv and with this one; list differences
source scripts/common.sh

need_package_lists build
need_packages python3
[[ -n ${TRACECONV:-} ]] || build traceconv
exec "$python" scripts/compare.py --cache "$cache/compare" "${TRACECONV:-build/traceconv}" "$@"
