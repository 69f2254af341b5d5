#pragma once

/* One event, open for sampling on every CPU. It is never pinned, so it takes turns with the daemon's groups. */

#include "clients/pmctl/commands/hotspots/rings.h"
#include "clients/pmctl/commands/hotspots/target.h"
#include "clients/pmctl/host/host.h"

/* Set the first four, and leave the rest zero. */
typedef struct Sampling {
    const Host *host;
    const Event *event;
    const SampleTarget *target;
    bool with_stacks;

    uint64_t period;
    uint64_t period_changed_ns;
    PerfRings rings;
} Sampling;

typedef struct SamplingTotals {
    double events;
    double coverage; /* The share of the target's time in which the event had a counter; NAN if it never ran. */
    uint64_t samples;
    uint64_t lost; /* Records that did not fit into their ring. */
    double lost_events;
    size_t cpus_left_out;
} SamplingTotals;

/* The kernel's first event for a task or a cgroup waits some 10 ms for every CPU to hear of it. This has a child do
 * that waiting meanwhile. The caller reaps it, unless the result is negative. */
pid_t sampling_warm_up(void);
/* Counts for a few milliseconds, and gives the events per second. */
int sampling_measure_rate(const Sampling *sampling, double *ret, Error *error);
int sampling_start(Sampling *sampling, uint64_t period, Error *error);
void sampling_change_period(Sampling *sampling, uint64_t period);
/* Books a sample to its ring, and gives the number of events that it stands for. */
uint64_t sampling_weigh(const Sampling *sampling, PerfRing *ring, const SampleRecord *sample);
void sampling_stop(const Sampling *sampling);
/* After the last drain. */
SamplingTotals sampling_totals(const Sampling *sampling);

static inline void sampling_done_cleanup(Sampling *sampling) {
    rings_done(&sampling->rings);
}
