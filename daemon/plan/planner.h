#pragma once

/* What the steps of planning share. layout.h explains the words.
 *
 * The planner has no model of any CPU. Whether events fit on the counters together is asked of the kernel, by a trial
 * (trial.h). For each layout the steps are, in this order:
 *   probe.c     tries each event alone, and marks those that the kernel refuses as missing;
 *   written.c   places the groups that the user wrote, and keeps the pinned ones open for the later trials;
 *   prune.c     drops the events that only a metric without a value wants;
 *   pack.c      puts the other events into few groups;
 *   series.c    decides which group each event's and each metric's numbers come from.
 * Then coverage.c predicts, over both layouts, how the groups will share the time. */

#include "common/linux/open-failure.h"
#include "daemon/config/cpu-selection.h"
#include "daemon/plan/trial.h"

#define REASON_NO_FIT "its events do not fit on the free counters together"
#define REASON_NO_CORE_TYPE "no core type has all its events"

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

int planner_probe(Planner *planner, Layout *layout);
int planner_place_written(Planner *planner, Layout *layout);
int planner_prune(const Planner *planner, Layout *layout);
int planner_pack(Planner *planner, Layout *layout);
int planner_connect_series(const Planner *planner, Layout *layout);
int planner_expect_coverage(const Planner *planner, Layout *machine, Layout *cgroups);

/* Appends an empty group. */
int planner_add_group(const Planner *planner, Layout *layout, const Domain *domain, PlannedGroup **ret);
