#!/bin/bash
# deps.sh SET...: installs those packages of the named sets (see ./packages) that are missing, by apt or dnf.
set -euo pipefail

here=$(dirname "$0")

# packages_of SET: by the names of this system's package manager.
packages_of() {
    if [ "$manager" = dnf ]; then
        awk -v set="dnf-$1" '$1 == set { for (i = 2; i <= NF; i++) print $i }' "$here/packages"
        [ "$1" != build ] || "$here/library.sh" rpm
    else
        awk -v set="$1" '$1 == set { for (i = 2; i <= NF; i++) print $i }' "$here/packages"
        [ "$1" != build ] || "$here/library.sh" debian
    fi
}

is_installed() {
    if [ "$manager" = dnf ]; then
        rpm --quiet --query --whatprovides "$1"
    else
        dpkg-query -W -f '${db:Status-Status}\n' "$1" 2>/dev/null | grep -qx installed
    fi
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

install_by_apt() {
    # One unreachable third-party source must not stop us; the installation fails if it matters.
    apt_get update || echo "deps: apt-get update failed; trying with the lists at hand" >&2
    apt_get install -y --no-install-recommends "$@" >/dev/null
    stop_new_servers "$@"
}

install_by_dnf() {
    as_root dnf install -y -q --setopt=install_weak_deps=False "$@" && return
    echo "deps: on RHEL and its rebuilds, some packages are in the repositories CRB and EPEL. Enable those first." >&2
    return 1
}

# Fedora can have an apt too, and Debian a dnf, each for building the other's packages.
if command -v dnf >/dev/null && rpm --quiet --query rpm; then
    manager=dnf
elif command -v apt-get >/dev/null; then
    manager=apt-get
else
    manager=''
fi

for set; do
    if [ "$manager" = dnf ] && [ -z "$(packages_of "$set")" ]; then
        echo "deps: the packages for '$set' are known for Debian only: see make/packages" >&2
        exit 1
    fi
done
mapfile -t wanted < <(for set; do packages_of "$set"; done | awk '!seen[$0]++')
if [ -z "$manager" ]; then
    echo "deps: there is neither apt nor dnf here, so nothing is installed. On Debian the packages are: ${wanted[*]}" >&2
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
    echo "deps: that needs root, and there is no sudo. As root, run: $manager install ${missing[*]}" >&2
    exit 1
fi
if [ "$manager" = dnf ]; then
    install_by_dnf "${missing[@]}"
else
    install_by_apt "${missing[@]}"
fi
