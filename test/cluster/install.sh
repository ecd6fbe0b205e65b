#!/usr/bin/env bash
# Installs a control plane, the gate's Node.js and PowerShell for the cluster tests from conda-forge, and prints the folder of its programs.
# Usage: test/cluster/install.sh [KUBERNETES_VERSION]
set -euo pipefail
version=${1:-1.34.3}
prefix="$(cd "$(dirname "$0")/../.." && pwd)/.cache/kubernetes-$version"
if [ ! -x "$prefix/bin/kube-apiserver" ] || [ ! -x "$prefix/bin/pwsh" ] || [ ! -x "$prefix/bin/node" ]; then
  command -v micromamba >/dev/null || { echo "Install micromamba, or set KUBE_BIN to a folder with etcd, kubectl, node, pwsh and the kube-* servers." >&2; exit 1; }
  micromamba create --yes --quiet --prefix "$prefix" --override-channels --channel conda-forge \
    "kubernetes-server=$version" "kubernetes-client=$version" etcd kustomize powershell nodejs=26 >&2
fi
echo "$prefix/bin"
