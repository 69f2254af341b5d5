#pragma once

/* How each group and event is doing, in the terms of `pmctl status` and pmu_event_info. */

#include "daemon/sampler/sampler.h"

typedef enum State {
    STATE_COUNTING,
    STATE_MULTIPLEXED,
    STATE_STARVED,
    STATE_PAUSED,
    STATE_UNSUPPORTED,
    STATE_DENIED,
    STATE_COUNT,
} State;

const char *state_name(State state);

static inline State state_of_missing(const EventCode *code) {
    return code->denied ? STATE_DENIED : STATE_UNSUPPORTED;
}

typedef struct Health {
    State state;
    GroupTimes recent;
    size_t places;
    size_t counting_places;
    size_t starved_places;
    int error; /* Of an open that failed. */
    const PlannedGroup *plan;
} Health;

/* For a cgroup's group, over all cgroups. */
Health health_of_group(const Sampler *sampler, const PlannedGroup *plan);
Health health_of_event(const Sampler *sampler, const WantedEvent *wanted);

/* Returns false when all is well. */
bool health_reason(const Health *health, Error *ret);
/* NAN when no time has passed. */
double health_coverage(const Health *health);
