#pragma once

/* What the daemon does with the loaded program, without privilege. Like common/linux/os.h, a test can link another
 * machine here. Failures are negative errno. */

#include <stddef.h>

#include "daemon/bpf/loader.h"
#include "daemon/bpf/shared.h"

typedef struct OsBpf OsBpf;

/* Borrows the descriptors. */
int os_bpf_new(const int fds[BPF_FD_COUNT], OsBpf **ret);
void os_bpf_free(OsBpf *bpf);

/* One for each CPU that the machine could ever have. */
BpfCpu *os_bpf_cpus(const OsBpf *bpf, size_t *ret_count);

/* The kernel keeps the counter alive, and on the PMU, until its slot is cleared. `counter_fd` stays the caller's. */
int os_bpf_fill_slot(const OsBpf *bpf, int cpu, size_t slot, int counter_fd);
void os_bpf_clear_slot(const OsBpf *bpf, int cpu, size_t slot);

/* Interrupts the CPU. -ENXIO: it is offline. -EBUSY: it was in the middle of a charge. */
int os_bpf_flush(const OsBpf *bpf, int cpu);

/* Hands on what has come since the last call, oldest first. */
void os_bpf_read_news(OsBpf *bpf, void (*take)(const CgroupNews *news, void *userdata), void *userdata);

/* For good, leaves this process only those commands of bpf() that the calls above use. Else it could attach the flush
 * to any tracepoint. */
int os_bpf_confine(void);
