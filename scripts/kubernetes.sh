#!/usr/bin/env bash
## kubernetes [PYTEST...]     give the Kubernetes example to a real API server and Job controller; needs root
source scripts/common.sh

need_package_lists build
need_packages iproute2 openssl python3-pytest python3-yaml
need_conda etcd=3.4 bin/etcd
need_conda kubernetes-server=1.34 bin/kube-apiserver
need_conda kubernetes-server=1.34 bin/kube-controller-manager
test_in_namespaces tests/test_shipping_kubernetes.py "$@"
