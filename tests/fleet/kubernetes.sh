#!/bin/bash
# Prints the folder that holds helm, etcd, kube-apiserver, kubelet and kubectl. Debian has too few of them, so they are
# installed from conda-forge, once, by micromamba. KUBERNETES_BIN names a folder of your own instead.
set -euo pipefail

if [ -n "${KUBERNETES_BIN:-}" ]; then
    echo "$KUBERNETES_BIN"
    exit
fi

prefix=${XDG_CACHE_HOME:-$HOME/.cache}/pmud-kubernetes
mkdir -p "$(dirname "$prefix")"
exec 9>"$prefix.lock"
flock 9
if [ ! -e "$prefix/complete" ]; then
    command -v micromamba >/dev/null || { echo "micromamba is missing, and KUBERNETES_BIN is not set" >&2 && exit 1; }
    rm -rf "$prefix"
    micromamba create --quiet --yes --prefix "$prefix" --override-channels --channel conda-forge \
        kubernetes-helm etcd kubernetes-server kubernetes-node kubernetes-client >&2
    touch "$prefix/complete"
fi
echo "$prefix/bin"
