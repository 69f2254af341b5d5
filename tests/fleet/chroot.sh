#!/bin/bash
# Other Debian releases, in chroots that are made from this machine's own mirror. It needs root.
#   chroot.sh setup CODENAME             make it, unless that is done
#   chroot.sh run CODENAME COMMAND...    run a command in it, in this source tree
#   chroot.sh bootstrap CODENAME DIR PACKAGE...
# The command has a network of its own, and changes nothing in the chroot. CHROOT_DIR is where the chroots
# are kept. BPF=no leaves out what only BPF needs.
set -euo pipefail

source_tree=$(realpath "$(dirname "$0")/../..")
chroots=${CHROOT_DIR:-${XDG_CACHE_HOME:-$HOME/.cache}/pmud-chroots}
codename=${2:-}
root=$chroots/$codename
packages=(make gcc libc6-dev pkg-config python3-pytest python3-yaml systemd procps openssl)
mapfile -t -O ${#packages[@]} packages < <("$source_tree/make/library.sh" debian)

die() {
    echo "chroot.sh: $*" >&2
    exit 1
}

find_mirror() {
    local release
    release=$(sed -n 's/^VERSION_CODENAME=//p' /etc/os-release)
    # shellcheck disable=SC2016 # apt expands these
    apt-get indextargets --no-release-info --format '$(RELEASE) $(COMPONENT) $(REPO_URI)' |
        awk -v release="$release" '$1 == release && $2 == "main" && !found++ { print $3 } END { exit !found }' ||
        die "apt has no source for Debian $release"
}

# bootstrap DIR PACKAGE...
bootstrap() {
    local mirror proxy=''
    grep -qx ID=debian /etc/os-release || die "the chroots come from the host's mirror, so the host must be Debian"
    command -v mmdebstrap >/dev/null || die "mmdebstrap is missing: run make deps test-fleet"
    mirror=$(find_mirror)
    eval "$(apt-config shell proxy Acquire::http::Proxy)"
    unshare --mount mmdebstrap --quiet --variant=apt --include="${*:2}" \
        --aptopt="Acquire::http::Proxy \"${proxy:-${http_proxy:-DIRECT}}\"" \
        --dpkgopt=force-unsafe-io --dpkgopt='path-exclude=/usr/share/locale/*' --dpkgopt='path-exclude=/usr/share/doc/*' \
        "$codename" "$1" "deb $mirror $codename main"
}

setup() {
    local version
    mkdir -p "$chroots"
    exec 9>"$root.lock"
    flock 9
    version=$(declare -f bootstrap | cat - <(echo "${packages[*]}") | cksum)
    [ "$(cat "$root.version" 2>/dev/null)" != "$version" ] || return 0
    rm -rf --one-file-system "$root.version" "$root"
    bootstrap "$root" "${packages[@]}"
    echo "$version" >"$root.version"
}

# In new namespaces, so that every mount ends with the command.
enter() {
    local scratch=$chroots/scratch folder
    mkdir -p "$scratch"
    mount -t tmpfs tmpfs "$scratch"
    mkdir "$scratch"/{upper,work,root}
    mount -t overlay overlay -o "lowerdir=$root,upperdir=$scratch/upper,workdir=$scratch/work" "$scratch/root"
    mount -t proc proc "$scratch/root/proc"
    for folder in /sys /dev "$source_tree"; do
        mkdir -p "$scratch/root$folder"
        mount --rbind "$folder" "$scratch/root$folder"
    done
    ip link set lo up
    exec chroot "$scratch/root" env -i -C "$source_tree" PATH=/usr/sbin:/usr/bin:/sbin:/bin HOME=/root LANG=C.UTF-8 "$@"
}

case ${1:-} in
setup) setup ;;
bootstrap) bootstrap "${@:3}" ;;
run) exec unshare --mount --net "$0" enter "${@:2}" ;;
enter) enter "${@:3}" ;;
*)
    sed -n '2,7s/^# \?//p' "$0" >&2
    exit 2
    ;;
esac
