#!/usr/bin/env bash
## asan [PYTEST...]           build with clang and a current fmt, and replay the fuzz inputs under the address sanitizer
source scripts/sanitizers.sh

# CI has time for one more build, so this one tries the other compiler and the newer library too.
need_conda fmt=12
build_sanitized build-asan "-O0 -fsanitize=address -isystem $cache/conda/fmt-12/include -DFMT_HEADER_ONLY" \
  traceconv traceconv_library fuzz_replay

# A report ends the program with an exit code that no test allows.
export TRACECONV=$PWD/build-asan/traceconv ASAN_OPTIONS=exitcode=66:malloc_context_size=5:${ASAN_OPTIONS:-}
"$python" -m pytest -n 2 tests/test_fuzz_inputs.py "$@"
