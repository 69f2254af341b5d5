#pragma once

#include "tests/sim/kernel/model.h"

/* Whether the counters of an otherwise empty PMU suffice for events with these constraints. */
bool counters_suffice(const uint64_t *constraints, size_t count);

/* Intel's offcore response registers. Events that need the same value share one. */
typedef struct Responses {
    uint64_t values[2];
} Responses;

/* False if the event needs a register, and none is left. */
bool responses_add(Responses *responses, const Event *event);

/* Counts up to the present. */
void context_sync(Context *context);
/* Takes every group off the PMU, and puts on what fits. Sync first. */
void context_schedule(Context *context);
void context_append(Context *context, Event *leader);
void context_remove(Context *context, Event *leader);
