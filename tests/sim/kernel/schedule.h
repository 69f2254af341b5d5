#pragma once

#include "tests/sim/kernel/model.h"

/* Whether the counters of an otherwise empty PMU suffice for events with these constraints. */
bool counters_suffice(const uint64_t *constraints, size_t count);

/* Counts up to the present. */
void context_sync(Context *context);
/* Takes every group off the PMU, and puts on what fits. Sync first. */
void context_schedule(Context *context);
void context_append(Context *context, Event *leader);
void context_remove(Context *context, Event *leader);
