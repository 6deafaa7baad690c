#!/usr/bin/env bash
## build [TARGET...]          build an optimised build/traceconv
source scripts/common.sh

need_package_lists build
build "${@:-traceconv}"
