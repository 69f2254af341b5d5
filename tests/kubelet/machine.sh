#!/bin/bash
# An emulated x86 machine with Debian, containerd and no network device. It needs root to make.
#   machine.sh setup          make its disk, unless that is done
#   machine.sh boot DIR DISK  boot it with DIR as /payload; the console is stdin and stdout. DISK is a scratch file.
# Nothing that the guest writes is kept. CHROOT_DIR is where its disk is.
set -euo pipefail

here=$(dirname "$(realpath "$0")")
folder=${CHROOT_DIR:-${XDG_CACHE_HOME:-$HOME/.cache}/pmud-chroots}/kubelet-machine
packages=(systemd-sysv dbus linux-image-cloud-amd64 containerd containernetworking-plugins iproute2 iptables curl procps
    busybox-static)

setup() {
    local version root=$folder/root
    mkdir -p "$folder"
    exec 9>"$folder/lock"
    flock 9
    version=$(declare -f setup | cat - <(echo "${packages[*]}") "$here"/../vm/inside/agent.* | cksum)
    [ "$(cat "$folder/version" 2>/dev/null)" != "$version" ] || return 0
    rm -rf --one-file-system "$folder/version" "$root"
    "$here/../fleet/chroot.sh" bootstrap bookworm "$root" "${packages[@]}"
    install "$here/../vm/inside/agent.sh" "$root/usr/bin/agent"
    install -m 644 "$here/../vm/inside/agent.service" "$root/etc/systemd/system"
    echo 'LABEL=payload /payload ext4 defaults 0 0' >"$root/etc/fstab"
    echo '127.0.0.1 localhost node' >"$root/etc/hosts"
    echo node >"$root/etc/hostname"
    : >"$root/etc/resolv.conf"
    cp "$root"/boot/vmlinuz-* "$folder/vmlinuz"
    cp "$root"/boot/initrd.img-* "$folder/initrd"
    cp "$root/usr/bin/busybox" "$folder" 2>/dev/null || cp "$root/bin/busybox" "$folder"
    rm -f "$folder/disk"
    mke2fs -q -t ext4 -L root -d "$root" "$folder/disk" 4G >&2
    rm -rf --one-file-system "$root"
    echo "$version" >"$folder/version"
}

# With -icount the guest's clock runs by its own work, so no timeout inside it depends on how fast the host is.
boot() {
    mke2fs -q -t ext4 -L payload -d "$1" "$2" 2G >/dev/null
    exec qemu-system-x86_64 -accel tcg,tb-size=1024 -icount shift=0 -cpu qemu64 -m 3072 -nodefaults -nic none -display none \
        -no-reboot -chardev stdio,id=console,signal=off -serial chardev:console \
        -drive "file=$folder/disk,format=raw,if=virtio,snapshot=on" -drive "file=$2,format=raw,if=virtio,cache=unsafe" \
        -kernel "$folder/vmlinuz" -initrd "$folder/initrd" \
        -append "root=LABEL=root rw console=ttyS0 loglevel=1 panic=-1 no_timer_check nowatchdog cryptomgr.notests nokaslr \
            norandmaps mitigations=off systemd.unit=agent.service systemd.show_status=no \
            systemd.default_device_timeout_sec=900"
}

case ${1:-} in
setup) setup && echo "$folder" ;;
boot) boot "${@:2}" ;;
*)
    sed -n '2,5s/^# \?//p' "$0" >&2
    exit 2
    ;;
esac
