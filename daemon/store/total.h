#pragma once

#include "common/base/macros.h"

/* A sum that keeps small additions however large it grows: they gather in `rest`, which moves to `whole` before it
 * gets too coarse. For a gauge, `rest` is its last value. */
typedef struct Total {
    uint64_t whole;
    double rest;
} Total;

static inline void total_add(Total *total, double count) {
    total->rest += count;
    if (__builtin_expect(total->rest < 0x1p36, 1))
        return;
    /* Only an absurd scale reaches these two limits. The total then stops, rather than wrap and fall. */
    double rest = MIN(total->rest, 0x1p62);
    int64_t whole = (int64_t)rest;
    if (__builtin_add_overflow(total->whole, (uint64_t)whole, &total->whole))
        total->whole = UINT64_MAX;
    total->rest = rest - (double)whole;
}

static inline double total_value(const Total *total) {
    return (double)total->whole + total->rest;
}

/* How long a group should have counted, and how long it did. */
typedef struct GroupTimes {
    uint64_t enabled_ns;
    uint64_t running_ns;
} GroupTimes;

static inline void group_times_add(GroupTimes *times, uint64_t enabled_ns, uint64_t running_ns) {
    times->enabled_ns += enabled_ns;
    times->running_ns += running_ns;
}
