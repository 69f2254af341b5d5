#pragma once

/* Counts all work on each CPU, and in each uncore PMU. */

#include "daemon/source/source.h"

int machine_source_new(SourceContext *context, Source **ret);

/* One group on one lane, for a source that reads the same counters. */
typedef struct MachineCounter {
    const int *fds;   /* NULL while it is closed. `on_closing` says when they go. */
    GroupTimes times; /* As of the last read. */
    Gap gap;          /* Why it counts nothing now, or GAP_NONE. */
} MachineCounter;

/* `plan` is of the setup at work. */
MachineCounter machine_source_counter(const Source *source, const PlannedGroup *plan, size_t lane);
