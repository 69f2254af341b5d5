#pragma once

/* What the steps of planning share. */

#include "common/linux/open-failure.h"
#include "daemon/config/cpu-selection.h"
#include "daemon/plan/trial.h"

typedef struct Planner {
    const Resolver *resolver;
    const Privilege *privilege;
    const CpuCensus *cpus;
    Error *error;
    LIST(Domain *) domains;
    LIST(Trial *) held; /* The user's pinned groups, which will be in the way of all others. */
    Trial anchor;       /* A core event that is open but off. */
} Planner;

void planner_done(Planner *planner);

static inline void planner_done_cleanup(Planner *planner) {
    planner_done(planner);
}

/* Finds each event's domains, and marks the codes that the kernel refuses as missing. */
int planner_probe(Planner *planner, Layout *layout);

/* The event's code in a group of this domain, missing or not. NULL when it cannot be in such a group.
 * With `may_visit`, events that need no counter can be in any group that is opened on their CPU. */
const EventCode *domain_code(const Domain *domain, const WantedEvent *wanted, bool may_visit);

/* A group in the making. */
typedef struct Draft {
    Member members[GROUP_MAX_EVENTS];
    size_t member_count;
    Encoding slots[GROUP_MAX_EVENTS];
    size_t slot_count;
} Draft;

/* Returns false when the draft is full. With `share`, a portable name reads a counter that has its encoding. */
bool draft_add(Draft *draft, const Domain *domain, WantedEvent *wanted, bool share);
/* Replaces the group's members and slots. */
int draft_store(const Draft *draft, const Planner *planner, PlannedGroup *group);
int planner_add_group(const Planner *planner, Layout *layout, const Domain *domain, PlannedGroup **ret);

/* The steps, in their order. */
int planner_place_written(Planner *planner, Layout *layout);
int planner_pack(Planner *planner, Layout *layout);
int planner_connect_series(const Planner *planner, Layout *layout);
int planner_expect_coverage(const Planner *planner, Layout *machine, Layout *cgroups);
