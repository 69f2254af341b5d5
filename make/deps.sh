#!/bin/bash
# deps.sh SET...: installs those packages of the named sets (see ./packages) that are missing.
set -euo pipefail

packages_of() {
    awk -v sets=" $* " 'index(sets, " " $1 " ") { for (i = 2; i <= NF; i++) if (!seen[$i]++) print $i }' \
        "$(dirname "$0")/packages"
}

is_installed() {
    dpkg-query -W -f '${db:Status-Status}\n' "$1" 2>/dev/null | grep -qx installed
}

as_root() {
    if [ "$(id -u)" = 0 ]; then "$@"; else sudo "$@"; fi
}

apt_get() {
    as_root env DEBIAN_FRONTEND=noninteractive apt-get -qq -o DPkg::Lock::Timeout=300 -o Dpkg::Use-Pty=0 "$@"
}

# Debian starts these on every interface. The tests start their own, on loopback.
stop_new_servers() {
    [ -d /run/systemd/system ] || return 0
    for package; do
        case $package in prometheus | prometheus-node-exporter)
            echo "deps: disabling $package.service, which only its installation started"
            as_root systemctl --quiet disable --now "$package.service"
            ;;
        esac
    done
}

mapfile -t wanted < <(packages_of "$@")
if ! command -v apt-get >/dev/null; then
    echo "deps: there is no apt here, so nothing is installed. On Debian the packages are: ${wanted[*]}" >&2
    exit 0
fi

missing=()
for package in "${wanted[@]}"; do
    # Ubuntu ships perf under a name that depends on the kernel.
    [ "$package" = linux-perf ] && command -v perf >/dev/null && continue
    is_installed "$package" || missing+=("$package")
done
if [ ${#missing[@]} = 0 ]; then
    echo "deps: nothing is missing for: $*"
    exit 0
fi

echo "deps: installing ${missing[*]}"
if [ "$(id -u)" != 0 ] && ! command -v sudo >/dev/null; then
    echo "deps: that needs root, and there is no sudo. As root, run: apt-get install ${missing[*]}" >&2
    exit 1
fi
# One unreachable third-party source must not stop us; the installation fails if it matters.
apt_get update || echo "deps: apt-get update failed; trying with the lists at hand" >&2
apt_get install -y --no-install-recommends "${missing[@]}" >/dev/null
stop_new_servers "${missing[@]}"
