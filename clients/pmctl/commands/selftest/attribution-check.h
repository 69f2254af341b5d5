#pragma once

/* Whether the daemon charges a child's known work to that child. */

#include "clients/pmctl/commands/selftest/verdict.h"

enum {
    ATTRIBUTED_WORKLOADS = 2
};

typedef struct AttributedEvent {
    const char *event;
    Range expected;
    Judgement charged;
} AttributedEvent;

typedef struct AttributionCheck {
    AttributedEvent events[ATTRIBUTED_WORKLOADS];
} AttributionCheck;

/* The child runs on the caller's CPU, which is `cpu`. What the daemon cannot tell is no failure: it is unavailable. */
int attribution_check(DaemonWitness *daemon, Arena *arena, int cpu, AttributionCheck *ret, Error *error);
