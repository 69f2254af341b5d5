#pragma once

/* Loads and attaches the built-in program, which takes privilege. The daemon has its opener do this. */

#include <stdint.h>

#include "common/base/message.h"

/* All that is needed to read the tables, and nothing that can be attached to the scheduler. */
typedef enum BpfDescriptor {
    BPF_FD_CPUS,
    BPF_FD_COUNTERS,
    BPF_FD_NEWS,
    BPF_FD_FLUSH,
    BPF_FD_COUNT,
} BpfDescriptor;

typedef enum BpfHooks {
    BPF_HOOK_CGROUPS = 1 << 0,
    BPF_HOOK_SWITCHES = 1 << 1,
    BPF_HOOK_ALL = BPF_HOOK_CGROUPS | BPF_HOOK_SWITCHES,
} BpfHooks;

/* The step of a load that failed. */
typedef enum BpfStep {
    BPF_STEP_BUILD,
    BPF_STEP_TYPES,
    BPF_STEP_LOAD,
    BPF_STEP_ATTACH,
    BPF_STEP_UNPRIVILEGED,
} BpfStep;

/* Loads it once, and tries all that the daemon will do with it. Nothing is attached afterwards. The BPF_FD_COUNT
 * descriptors stay the loader's until the process ends. `*ret_failed` is a BpfStep. */
int bpf_loader_load(int *fds, unsigned *ret_failed);
/* Attaches these hooks, and detaches the others. */
int bpf_loader_hook(unsigned hooks);

/* The cause and the fix. */
Message bpf_describe_failure(BpfStep step, int error);
