#!/usr/bin/env bash
## arm64 [PYTEST...]          cross-build the packages and the image in build/arm64, and test them under qemu-user
source scripts/containers.sh

[[ $(uname -m) == x86_64 ]] || die "this compares with x86-64; on arm64, use ./dev package and ./dev image"
need_package_lists build
need_packages python3-pytest qemu-user
need_dotnet
build traceconv

image=localhost/traceconv:arm64
out=$PWD/build/arm64
rm -rf "$out"
mkdir -p "$out"
build_stages arm64
build_image "$image" "${staged[@]}"
build_image "$image-packages" "${staged[@]}" --target packages
save_image "$image" "$out/traceconv-image.tar"

say "running the unit tests"
in_store run --isolation chroot --volume "$compiler_cache:/ccache" --volume "$PWD/testdata:/src/testdata:ro" \
  "$container" -- bash -ec '
    apt-get -qq install -y --no-install-recommends libgtest-dev:arm64 libgmock-dev:arm64 >/dev/null
    packaging/build.sh arm64 -DTRACECONV_TESTS=ON >/dev/null
    ctest --test-dir build --parallel 2 --output-on-failure --no-tests=error'

start "$image-packages"
as_root tar -cC "$(in_store mount "$container")" . | tar -xC "$out" --no-same-owner --no-overwrite-dir
TRACECONV_ARM64=$out "$python" -m pytest tests/test_shipping_arm64.py "$@"
ls "$out"/*
