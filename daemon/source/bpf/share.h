#pragma once

/* One cgroup's or process's part of one series, from the rows that were drained since it was last handed on. */

#include "common/protocol/rules.h"
#include "daemon/store/charging.h"

/* The times are the target's CPU time. Zero is an empty one. */
typedef struct Share {
    double count;        /* Scaled. */
    uint64_t covered_ns; /* What the count stands for, */
    uint64_t running_ns; /* and the part of that in which the counter ran. */
    uint64_t unseen_ns;  /* The group was taking turns and did not run. The target's other time can stand in. */
    uint64_t missed_ns;  /* Nothing can stand in, for the reason `gap`. */
    double lost_seconds; /* The same, as a share of all CPUs. */
    Gap gap;
} Share;

static inline void share_add(Share *share, const Share *other) {
    share->count += other->count;
    share->covered_ns += other->covered_ns;
    share->running_ns += other->running_ns;
    share->unseen_ns += other->unseen_ns;
    share->missed_ns += other->missed_ns;
    share->lost_seconds += other->lost_seconds;
    share->gap = gap_worse(share->gap, other->gap);
}

/* The estimate for its time and for that of earlier rows which waits for one. It must have covered some. */
static inline Work share_estimate(const Share *share, Pending pending, Span when) {
    uint64_t enabled_ns = share->covered_ns + share->unseen_ns + pending.enabled_ns;
    return (Work){.count = share->count * ((double)enabled_ns / (double)share->covered_ns),
                  .times = {enabled_ns, share->running_ns},
                  .when = when,
                  .pending = pending,
                  .sees_all = true};
}
