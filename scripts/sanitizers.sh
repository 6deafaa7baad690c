# shellcheck shell=bash
# Sourced by the commands that build with clang's sanitizers.
source scripts/common.sh

export UBSAN_OPTIONS=${UBSAN_OPTIONS:-print_stacktrace=1}

# build_sanitized FOLDER FLAGS TARGET...: with assertions on.
build_sanitized() {
  need_package_lists build sanitizers
  configure "$1" -DCMAKE_C_COMPILER=clang -DCMAKE_CXX_COMPILER=clang++ -DCMAKE_BUILD_TYPE=Sanitized \
    -DTRACECONV_TESTS=ON "-DCMAKE_CXX_FLAGS=-O1 -gline-tables-only -D_GLIBCXX_ASSERTIONS $2"
  cmake --build "$1" --parallel "${CMAKE_BUILD_PARALLEL_LEVEL:-$(nproc)}" --target "${@:3}"
}
