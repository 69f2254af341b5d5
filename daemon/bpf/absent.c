/* In place of loader.c and os-bpf.c with `make BPF=no`. The load fails, so nothing else here is ever called. */

#include <errno.h>

#include "daemon/bpf/os-bpf.h"

int bpf_loader_load(UNUSED int *fds, unsigned *ret_failed) {
    *ret_failed = BPF_STEP_BUILD;
    return -ENOSYS;
}

int bpf_loader_hook(UNUSED unsigned hooks) {
    return -ENOSYS;
}

int os_bpf_new(UNUSED const int fds[BPF_FD_COUNT], UNUSED OsBpf **ret) {
    return -ENOSYS;
}

void os_bpf_free(UNUSED OsBpf *bpf) {
}

BpfCpu *os_bpf_cpus(UNUSED const OsBpf *bpf, size_t *ret_count) {
    *ret_count = 0;
    return NULL;
}

int os_bpf_fill_slot(UNUSED const OsBpf *bpf, UNUSED int cpu, UNUSED size_t slot, UNUSED int counter_fd) {
    return -ENOSYS;
}

void os_bpf_clear_slot(UNUSED const OsBpf *bpf, UNUSED int cpu, UNUSED size_t slot) {
}

int os_bpf_flush(UNUSED const OsBpf *bpf, UNUSED int cpu) {
    return -ENOSYS;
}

void os_bpf_read_news(UNUSED OsBpf *bpf, UNUSED void (*take)(const CgroupNews *news, void *userdata),
                      UNUSED void *userdata) {
}

int os_bpf_confine(void) {
    return 0;
}
