#include <errno.h>
#include <string.h>

#include "daemon/bpf/loader.h"

Message bpf_describe_failure(BpfStep step, int error) {
    if (step == BPF_STEP_BUILD)
        return message_printf("this pmud was built with BPF=no");
    if (step == BPF_STEP_TYPES)
        return message_printf("the kernel does not describe its types in /sys/kernel/btf/vmlinux; it needs "
                              "CONFIG_DEBUG_INFO_BTF");
    if (error == -EPERM && step == BPF_STEP_UNPRIVILEGED)
        return message_printf("this kernel lets no process without capabilities use a BPF program that it was handed; "
                              "Linux 6.1 does");
    if (error == -EPERM)
        return message_printf("loading a BPF program is not permitted; it needs CAP_BPF with CAP_PERFMON, or "
                              "CAP_SYS_ADMIN, and a system call filter that allows bpf()");
    return message_printf("the kernel did not take the BPF program (%s); it needs Linux 6.1 or later with "
                          "CONFIG_BPF_EVENTS",
                          strerror(-error));
}
