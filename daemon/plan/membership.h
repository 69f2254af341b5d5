#pragma once

/* Which events can be in a group of which PMU.
 *
 * The kernel lets a group have the events of one hardware PMU. Events that need no counter, such as page-faults and
 * msr/tsc/, may join any group that is opened on each CPU, so any but an uncore PMU's. */

#include "daemon/plan/layout.h"

/* The name of the domain that a code belongs to. Tracepoints and software events have one between them. */
const char *domain_name_of(const Event *event, const EventCode *code);

/* The event's code if it is one of this PMU's own events, else NULL. The code may be missing. */
const EventCode *code_of_pmu(const Domain *domain, const WantedEvent *wanted);
/* The same, but also for an event that needs no counter and so may join this PMU's groups. */
const EventCode *code_in_group(const Domain *domain, const WantedEvent *wanted);

static inline bool code_counts(const EventCode *code) {
    return code && !code->missing;
}

/* Of events that are to share a group, the one whose PMU the group must be on. Events that no PMU counts have no say;
 * NULL if all are such. */
const WantedEvent *deciding_event(const WantedEvents *events);
/* Whether a group of this PMU is where these events can all be counted together, room permitting. */
bool belong_together_on(const Domain *domain, const WantedEvents *events);
