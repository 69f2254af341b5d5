#pragma once

/* How each group and event is doing, in the terms of `pmctl status` and pmu_event_info. */

#include "common/base/message.h"
#include "daemon/status/status.h"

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
    CounterCensus counters;
    const PlannedGroup *plan;
} Health;

Health health_of_group(const Status *status, const PlannedGroup *plan);
Health health_of_event(const Status *status, const WantedEvent *wanted);

/* Returns false when all is well. */
bool health_reason(const Health *health, Message *ret);
/* NAN when no time has passed. */
double health_coverage(const Health *health);
