#!/usr/bin/env bash
# build.sh ARCHITECTURE [CMAKE_OPTION...]: in a container, after install_tools.sh, builds all that is shipped.
# It leaves the image's files in /image, and the packages in /packages.
set -euo pipefail
cd "$(dirname "$(readlink -f "$0")")/.."
native=$(dpkg --print-architecture)
architecture=${1:-$native}
options=(-DCMAKE_CXX_COMPILER_LAUNCHER=ccache "-DCPACK_DEBIAN_PACKAGE_ARCHITECTURE=$architecture")

if [[ $architecture != "$native" ]]; then
  # dpkg-shlibdeps goes by these variables.
  eval "$(dpkg-architecture --host-arch "$architecture" --print-set 2>/dev/null)"
  export EMULATOR=qemu-$DEB_HOST_GNU_CPU PKG_CONFIG_LIBDIR=/usr/lib/$DEB_HOST_MULTIARCH/pkgconfig:/usr/share/pkgconfig
  options+=(-DCMAKE_SYSTEM_NAME=Linux "-DCMAKE_SYSTEM_PROCESSOR=$DEB_HOST_GNU_CPU"
    "-DCMAKE_C_COMPILER=$DEB_HOST_GNU_TYPE-gcc" "-DCMAKE_CXX_COMPILER=$DEB_HOST_GNU_TYPE-g++"
    "-DCMAKE_CROSSCOMPILING_EMULATOR=$EMULATOR")
fi

cmake -S . -B build -G Ninja --log-level=WARNING "${options[@]}" "${@:2}"
cmake --build build --parallel "$(nproc)"
cmake --install build --strip >/dev/null
packaging/stage.sh image /image /usr/local/bin/traceconv
cpack --config build/CPackConfig.cmake -B /packages >/dev/null
rm -r /packages/_CPack_Packages
