#!/bin/bash
# Debian's arm64 kernel and systemd under QEMU: a real PMU driver on any host. See README.md beside this file.
#   lab.sh setup              download and unpack the kernel and the guest's files, unless that is done
#   lab.sh cc ARG...          the cross compiler, against the guest's libraries
#   lab.sh pkg-config ARG...
#   lab.sh boot DIR INITRD    boot with DIR laid over /; the console is stdin and stdout. INITRD is a scratch file.
# LAB_DIR is where the downloads are kept. LAB_KERNEL names another kernel metapackage.
set -euo pipefail

lab=${LAB_DIR:-${XDG_CACHE_HOME:-$HOME/.cache}/pmud-lab}
root=$lab/sysroot
libraries=$root/usr/lib/aarch64-linux-gnu
kernel=${LAB_KERNEL:-linux-image-cloud-arm64}
packages=(systemd mount util-linux dash busybox linux-perf libc6-dev)
mapfile -t -O ${#packages[@]} packages < <("$(dirname "$0")/../../make/library.sh" debian-libraries)

die() {
    echo "lab.sh: $*" >&2
    exit 1
}

# An apt of our own, for arm64, on the host's mirrors. It changes nothing on the host and needs no root.
configure_apt() {
    local apt=$lab/apt release
    release=$(sed -n 's/^VERSION_CODENAME=//p' /etc/os-release)
    mkdir -p "$apt"/{lists/partial,archives/partial,none}
    : >"$apt/status"
    # shellcheck disable=SC2016 # apt expands these
    apt-get indextargets --no-release-info --format 'deb $(REPO_URI) $(RELEASE) $(COMPONENT)' |
        grep -E " $release(-updates|-security)? main\$" | sort -u >"$apt/sources.list" ||
        die "apt has no source for Debian $release"
    # The host's hooks would run on the host's behalf.
    cat >"$apt/conf" <<END
#clear APT::Architectures;
#clear APT::Update::Post-Invoke;
#clear APT::Update::Post-Invoke-Success;
APT { Architecture "arm64"; Architectures "arm64"; Install-Recommends "0"; Sandbox::User "$(id -un)"; };
Dir::State "$apt"; Dir::State::status "$apt/status"; Dir::Cache "$apt"; Dir::Log "$apt";
Dir::Etc::SourceList "$apt/sources.list"; Dir::Etc::SourceParts "$apt/none";
END
}

download() {
    local apt=(-c "$lab/apt/conf" -qq) image
    apt-get "${apt[@]}" update
    apt-get "${apt[@]}" --download-only install "${packages[@]}"
    image=$(apt-cache "${apt[@]}" depends "$kernel" | awk '/Depends/ { print $2 }')
    (
        cd "$lab/apt"
        apt-get "${apt[@]}" download "$image"
        dpkg-deb --fsys-tarfile "$image"_*.deb | tar xO --wildcards './boot/vmlinuz-*' >"$lab/vmlinuz"
    )
}

# No maintainer script runs, so nothing has to run arm64 code on the host.
unpack() {
    local name
    mkdir -p "$root"/{usr/{bin,sbin,lib},dev,proc,sys,run,root,var/tmp,var/log}
    install -d -m 1777 "$root/tmp"
    for name in bin sbin lib; do ln -s "usr/$name" "$root/$name"; done
    for name in "$lab"/apt/archives/*.deb; do
        dpkg-deb --fsys-tarfile "$name" | tar x -C "$root" --keep-directory-symlink
    done
    # An absolute link would lead the linker out of the sysroot.
    find "$libraries" -type l -lname '/*' | while read -r name; do
        ln -sfr "$root$(readlink "$name")" "$name"
    done
}

# Of the boot units only the journal stays: the others triple the time to boot.
pack() {
    printf 'root:x:0:0::/root:/bin/sh\nnobody:x:65534:65534::/:/bin/false\n' >"$root/etc/passwd"
    printf 'root:x:0:\nnogroup:x:65534:\n' >"$root/etc/group"
    echo ID=debian >"$root/etc/os-release"
    echo 0123456789abcdef0123456789abcdef >"$root/etc/machine-id"
    find "$root"/usr/lib/systemd/system/{sysinit,local-fs}.target.wants -type l ! -name systemd-journald.service -delete
    rm -rf "$root"/usr/lib/systemd/system-generators
    (cd "$root" && find . -regextype egrep \
        -regex '\./usr/(share|include|lib/python.*|lib/.*/(gconv|perl|perl-base))|.*\.a' -prune -o -print |
        cpio --quiet -o -H newc -R 0:0) >"$lab/base.cpio"
}

setup() {
    local tool version
    grep -qx ID=debian /etc/os-release || die "the guest is made from the host's packages, so the host must be Debian"
    for tool in qemu-system-aarch64 aarch64-linux-gnu-gcc cpio; do
        command -v $tool >/dev/null || die "$tool is missing: run make deps test-vm"
    done
    mkdir -p "$lab"
    exec 9>"$lab/lock"
    flock 9
    version=$(declare -f configure_apt download unpack pack | cat - <(echo "$kernel ${packages[*]}") | cksum)
    [ "$(cat "$lab/version" 2>/dev/null)" != "$version" ] || return 0
    rm -rf "$lab/version" "$lab/apt" "$root"
    umask 022
    configure_apt
    download
    unpack
    pack
    rm -rf "$lab/apt"
    echo "$version" >"$lab/version"
}

# Random addresses and page table isolation would double the time that QEMU spends translating.
boot() {
    { cat "$lab/base.cpio" && (cd "$1" && find . -mindepth 1 | cpio --quiet -o -H newc -R 0:0); } >"$2"
    exec qemu-system-aarch64 -accel tcg -M virt,gic-version=3 -cpu neoverse-n1 -smp 2 -m 1024 \
        -icount shift=0,sleep=off -nodefaults -nic none -display none -no-reboot \
        -chardev stdio,id=console,signal=off -serial chardev:console -kernel "$lab/vmlinuz" -initrd "$2" \
        -append 'console=ttyAMA0 loglevel=1 panic=-1 cryptomgr.notests norandmaps nokaslr mitigations=off init_on_alloc=0'
}

command=${1:-}
shift || true
case $command in
setup) setup ;;
boot) boot "$@" ;;
cc) exec aarch64-linux-gnu-gcc --sysroot="$root" -B"$libraries" -L"$libraries" -Wl,-rpath-link,"$libraries" "$@" ;;
pkg-config)
    PKG_CONFIG_SYSROOT_DIR=$root PKG_CONFIG_LIBDIR=$libraries/pkgconfig:$root/usr/share/pkgconfig exec pkg-config "$@"
    ;;
*)
    sed -n '2,7s/^# \?//p' "$0" >&2
    exit 2
    ;;
esac
