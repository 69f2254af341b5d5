#!/bin/bash
# The x86 guest's kernel: Debian's Linux source with pmu-model.c added. See ../README.md.
#   kernel.sh build    build it, unless that is done, and print the image's path
#   kernel.sh path     print the image's path, built or not
# LAB_DIR is where the source, its objects and the images are kept. LAB_LINUX names another source archive.
set -euo pipefail

here=$(dirname "$(realpath "$0")")
lab=${LAB_DIR:-${XDG_CACHE_HOME:-$HOME/.cache}/pmud-lab}/x86
archive=${LAB_LINUX:-/usr/src/linux-source-6.12.tar.xz}
tree=$lab/linux

die() {
    echo "kernel.sh: $*" >&2
    exit 1
}

# The tree stays, so that a change to the model or the options rebuilds only what it touches.
unpack() {
    [ "$(cat "$tree/.unpacked" 2>/dev/null)" != "$source_id" ] || return 0
    rm -rf "$tree"
    mkdir -p "$tree"
    tar x -I 'xz -T0' -f "$archive" -C "$tree" --strip-components=1
    echo 'obj-y += pmu-model.o' >>"$tree/arch/x86/events/Makefile"
    # PARAVIRT_XXL has the hooks for CPUID and the registers, and only another option can select it.
    printf '\nconfig LAB_PMU\n\tdef_bool PARAVIRT\n\tselect PARAVIRT_XXL\n' >>"$tree/arch/x86/events/Kconfig"
    echo "$source_id" >"$tree/.unpacked"
}

options() {
    sed 's/#.*//' "$here/kernel.config" | xargs -n 1
}

configure() {
    local option
    make -s tinyconfig >/dev/null
    for option in $(options); do
        case $option in
        -*) scripts/config --disable "${option#-}" ;;
        *) scripts/config --enable "$option" ;;
        esac
    done
    make -s olddefconfig
    for option in $(options | grep -v ^-); do
        grep -qx "CONFIG_$option=y" .config || die "this kernel does not take the option $option"
    done
}

build() {
    local tool
    for tool in gcc flex bison bc pahole xz; do
        command -v $tool >/dev/null || die "$tool is missing: run make deps test-x86"
    done
    mkdir -p "$lab"
    exec 9>"$lab/lock"
    flock 9
    [ ! -e "$image" ] || return 0
    echo "kernel.sh: building the x86 guest's kernel in $tree, which takes some minutes the first time" >&2
    unset MAKEFLAGS MFLAGS MAKELEVEL MAKEOVERRIDES CFLAGS CPPFLAGS LDFLAGS
    unpack
    cd "$tree"
    cp "$here/pmu-model.c" arch/x86/events/
    configure
    make -s -j"$(nproc)" bzImage
    cp arch/x86/boot/bzImage "$image.new"
    mv "$image.new" "$image"
}

[ "$(uname -m)" = x86_64 ] || die "the guest runs the host's own programs, so the host must be x86-64"
[ -e "$archive" ] || die "$archive is missing: run make deps test-x86"
source_id=$(stat -L -c '%n %s %Y' "$archive")
key=$({ echo "$source_id" && options && declare -f unpack configure && cat "$here/pmu-model.c"; } | sha256sum)
image=$lab/vmlinuz-${key:0:16}

case ${1:-} in
build) [ -e "$image" ] || build >&2 ;;
path) ;;
*)
    sed -n '2,5s/^# \?//p' "$0" >&2
    exit 2
    ;;
esac
echo "$image"
