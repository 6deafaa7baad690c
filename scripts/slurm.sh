#!/usr/bin/env bash
## slurm [PYTEST...]          run the Slurm example on a one-node cluster that lasts for this command; needs root
source scripts/common.sh

need_package_lists build
need_packages iproute2 munge python3-pytest slurm-client slurmctld slurmd
test_in_namespaces tests/test_shipping_slurm.py "$@"
