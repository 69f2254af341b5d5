#pragma once

/* Why perf_event_open() said no, and what to do about it. */

#include "common/base/message.h"
#include "common/linux/machine.h"

/* What the process that opens counters may do. */
typedef struct Privilege {
    bool perfmon;
    bool sys_admin;
    bool seccomp;
    bool user_namespace; /* Not the first one, so its capabilities do not count. */
} Privilege;

Privilege privilege_of_this_process(void);

/* kernel.perf_event_paranoid. -ENOENT means a kernel without perf events. */
int read_paranoid_level(int *ret);

static inline bool errno_is_denial(int r) {
    return r == -EACCES || r == -EPERM;
}

/* Whether the errno is the kernel's verdict on the event, as opposed to passing trouble such as a lack of memory. */
bool errno_is_verdict(int r);

const char *describe_missing_pmu(const Machine *machine);
/* Both give the cause and the fix. `r` is the negative errno of the open. */
Message describe_denial(const Privilege *privilege, int r);
Message describe_open_failure(const Machine *machine, const Privilege *privilege, PmuKind kind, bool has_modifiers,
                              int r);
