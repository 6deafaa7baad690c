#!/usr/bin/env bash
## package                    build a .deb and a .tar.gz in build/packages
source scripts/common.sh

need_package_lists build
need_packages dpkg-dev file
build shipped

rm -rf build/packages
cpack --config build/CPackConfig.cmake -B build/packages >/dev/null
rm -rf build/packages/_CPack_Packages
ls build/packages/*
