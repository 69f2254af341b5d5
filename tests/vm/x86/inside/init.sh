#!/usr/bin/busybox sh
# shellcheck shell=sh
# The x86 guest's first process. It stays, to collect orphans.
/usr/bin/busybox --install -s /usr/bin
mount -t proc proc /proc
mount -t sysfs sys /sys
mount -t devtmpfs dev /dev
mount -t tracefs tracefs /sys/kernel/tracing
mount -t cgroup2 cgroup2 /sys/fs/cgroup
# Children get the perf_event controller only once some controller has been enabled.
echo +pids >/sys/fs/cgroup/cgroup.subtree_control
ip link set lo up
agent
