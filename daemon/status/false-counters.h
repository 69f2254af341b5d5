#pragma once

/* Finds core events that open and run, but do not count. The kernel has no way to tell of these:
 * - A hypervisor that filters an event leaves its counter unprogrammed, so it reads 0.
 * - Before Linux 6.11, a guest without Intel's top-down register still lists its events, and each reads all slots. */

#include "daemon/status/status.h"

/* The groups' sums as a setup began. A group's totals outlive a setup, but those of its new members start anew, so only
 * what has come since can be compared. Zero is an empty one. */
typedef struct Baselines {
    struct RawSums *groups;
} Baselines;

/* Call it after each change of the setup. Without memory it stays empty, and the next look takes it instead. */
void baselines_take(Baselines *baselines, const Status *status);
void baselines_done(Baselines *baselines);

/* Adds them to `amendments`, and returns whether there were any. */
bool false_counters_find(Baselines *baselines, const Status *status, Amendments *amendments);
