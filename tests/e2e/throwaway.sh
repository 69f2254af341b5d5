#!/bin/bash
# throwaway.sh FOLDER SCRIPT: runs a script as root on what looks like this machine, and leaves the machine unchanged.
# It has processes and a network of its own, an empty /run, and /usr, /etc and /var under overlays. FOLDER is scratch.
set -eu

if [ $$ != 1 ]; then
    exec unshare --mount --net --pid --mount-proc --kill-child "$0" "$@"
fi

mount -t tmpfs tmpfs "$1"
for name in usr etc var; do
    mkdir "$1/$name" "$1/$name.work"
    mount -t overlay overlay -o "lowerdir=/$name,upperdir=$1/$name,workdir=$1/$name.work" "/$name"
done
mount -t tmpfs -o mode=755 tmpfs /run
ip link set lo up
bash -euc "$2"
