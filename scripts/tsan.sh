#!/usr/bin/env bash
## tsan [PYTEST...]           run the threaded tests under the thread sanitizer
source scripts/sanitizers.sh

build_sanitized build-tsan -fsanitize=thread traceconv

# A report ends the program with an exit code that no test allows.
export TRACECONV=$PWD/build-tsan/traceconv TSAN_OPTIONS="halt_on_error=1 exitcode=66 ${TSAN_OPTIONS:-}"
"$python" -m pytest tests/test_threads.py "$@"
