#!/usr/bin/env bash
## image [--test] [GIT_URL]   build the two images in build/ with buildah, from this tree or a clone; --test tries them
source scripts/containers.sh

run_tests=false
if [[ ${1:-} == --test ]]; then
  run_tests=true
  shift
fi
[[ $# -le 1 && ${1:-} != -* ]] || die "usage: ./dev image [--test] [GIT_URL]"

if (($#)); then
  context=$(mktemp -d)
  git -c advice.detachedHead=false clone --quiet --depth 1 "$1" "$context"
fi

image=localhost/traceconv:latest
debug_image=localhost/traceconv:debug
build_stages ""
build_image "$image" "${staged[@]}"
build_image "$debug_image" "${staged[@]}" --target debug
save_image "$image" build/traceconv-image.tar
save_image "$debug_image" build/traceconv-image-debug.tar

if $run_tests; then
  ./dev package
  need_packages python3-pytest
  need_dotnet
  TRACECONV_BUILDAH="${buildah[*]@Q}" TRACECONV_IMAGE=$image TRACECONV_DEBUG_IMAGE=$debug_image \
    TRACECONV_BASE_IMAGE=$base "$python" -m pytest tests/test_shipping_containers.py
fi
