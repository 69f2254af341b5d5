#pragma once

/* Takes the machine's counts from a flush, which has read them anyway, so that a tick interrupts a CPU only once.
 *
 * A flush has the counts, but not the kernel's enabled and running times: the helper that gives those is missing from
 * some kernels. It has the group's clock, though, which runs only while the group counts. If that has kept up with the
 * flush's own clock, the group has counted all the time, and both of its times have grown by as much as its clock.
 *
 * Whatever stops a group stops its clock: multiplexing, the loss of pinned counters, hotplug. Such a group is left to
 * read(), which tells what has happened and for how long. */

#include "daemon/bpf/shared.h"
#include "daemon/plan/attribution.h"

/* Of one group on one CPU. Zero is one that has seen no flush. */
typedef struct Readout {
    bool has_lag;
    uint64_t lag_ns; /* How far the group's clock was behind the flush's, just before a read() of the group. */
    unsigned taken;  /* How many ticks have done without one since. */
} Readout;

/* Fills in a value for each member of the tap's group. After false, the caller must read() the group. */
bool readout_take(Readout *readout, const Tap *tap, const BpfFlush *flush, uint64_t interval_ns, uint64_t *values);
