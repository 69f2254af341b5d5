#pragma once

/* The short way from a read to the store, for the usual case: the group was counting and has run.
 *
 * A sweep goes CPU by CPU, and the store keeps series by series. Adding each reading at once would touch a cache line
 * of every series in turn. So the readings of PLAIN_LANES lanes are gathered first, and then go to one series at a
 * time. The result is that of counter_sweep(), which takes every other case. */

#include "daemon/source/perf/counter.h"
#include "daemon/source/perf/machine-group.h"

static inline GroupReading *plain_reading(const MachineGroup *own, size_t place) {
    return (void *)(own->plain.readings + place * group_reading_size(own->group.plan->slots.count));
}

static inline void plain_reads_sweep(MachineGroup *own, size_t lane, Sweep *sweep) {
    size_t place = lane % PLAIN_LANES;
    if (!own->plain.readings)
        counter_sweep(&own->group, lane, sweep);
    else if (counter_sweep_unless_plain(&own->group, lane, sweep, plain_reading(own, place)))
        own->plain.waiting |= UINT32_C(1) << place;
}

/* After each run of lanes. `first` is a multiple of PLAIN_LANES. */
void plain_reads_account(MachineGroup *own, size_t first, const Sweep *sweep);
