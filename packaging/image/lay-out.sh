#!/bin/bash
# lay-out.sh BUILD ROOT: fills the new folder ROOT with all that the image holds, from this machine's own files.
set -euo pipefail

build=$1 root=$2
here=$(dirname "$0")
umask 022

# To the same path, which is the one that the loader looks for.
take() {
    install -D -m "$1" "$2" "$root$2"
}

# A package's licence, and on Debian its record, in which scanners look for known flaws.
credit() {
    local file=$1 package notice
    if command -v dpkg-query >/dev/null; then
        # dpkg knows a file by one of its two paths, with or without /usr.
        package=$({ dpkg-query --search "$file" "${file#/usr}" 2>/dev/null || true; } | sed -n '/^diversion/!{s/: .*//p;q}')
        [ -n "$package" ] || return 0
        dpkg-query --status "$package" | install -D -m 644 /dev/stdin "$root/var/lib/dpkg/status.d/${package%:*}"
        notice=/usr/share/doc/${package%:*}/copyright
        [ ! -e "$notice" ] || take 644 "$notice"
    else
        for notice in $(rpm --query --licensefiles --file "$file"); do
            [ ! -f "$notice" ] || take 644 "$notice"
        done
    fi
}

rm -rf "$root"
install -D -s -t "$root/usr/bin" "$build/pmud" "$build/pmctl"
install -D -m 644 -t "$root/usr/share/doc/pmud" LICENSE
install -D -m 644 -t "$root/etc/pmud" "$here/pmud.conf"
install -d "$root"/{etc/pmud/{pmud.conf.d,events.d},run/pmud,var/lib/pmud}
install -d -m 1777 "$root/tmp" "$root/var/tmp"

linked=$(ldd "$build/pmud" "$build/pmctl" | grep -oP '/\S+(?= \(0x)' | sort -u)
# libpfm4 is loaded only when an event needs it.
libpfm=$(PATH=$PATH:/sbin ldconfig -p | grep -oP '^\slibpfm\.so\.4 .*=> \K.*' | sed -n 1p)
for library in $linked "$libpfm"; do
    take 755 "$library"
    credit "$(realpath "$library")"
done

# For pmctl top.
take 644 /usr/lib/locale/C.utf8/LC_CTYPE
for terminal in {xterm,screen,tmux}{,-256color} linux vt100; do
    for folder in /usr/share/terminfo /lib/terminfo; do
        [ ! -e "$folder/${terminal:0:1}/$terminal" ] || take 644 "$folder/${terminal:0:1}/$terminal"
    done
done

take 644 /etc/os-release
printf 'root:x:0:0::/:/sbin/nologin\npmud:x:65532:65532::/:/sbin/nologin\n' >"$root/etc/passwd"
printf 'root:x:0:\npmud:x:65532:\n' >"$root/etc/group"
