#pragma once

/* What the sampler and its sources say of themselves. With the store, this is all that readers see of the counting. */

#include "daemon/plan/setup.h"
#include "daemon/store/store.h"

/* One group's own totals on one lane. */
typedef struct GroupLane {
    GroupTimes times; /* `enabled_ns` has the time in which it should have counted but was closed or off, too. */
    bool has_counted;
} GroupLane;

/* How the counters of a group are doing: over all lanes, and for a cgroup's group over all cgroups. */
typedef struct CounterCensus {
    GroupTimes recent; /* The last second or two. */
    size_t wanted;
    size_t counting;
    size_t starved;
    int error; /* Of an open that failed. */
} CounterCensus;

typedef struct GroupStatus {
    CounterCensus counters;
    /* For the machine's groups. They hold while the store's generation stays the same. */
    const GroupLane *lanes;
    const uint64_t *raw; /* Uncorrected counts: a row of slots for each lane. */
    size_t lane_count;
} GroupStatus;

/* Those that [cgroups] matches. */
typedef struct CgroupStatus {
    uint64_t counted;
    uint64_t left_out;
    int error; /* Of the last look for them. */
} CgroupStatus;

/* How attribution by BPF is doing. */
typedef struct AttributionStatus {
    Detail detail;
    bool has_backed_off;
    double overhead;  /* Its share of all CPUs' time, of late. */
    double switch_ns; /* What a switch between two processes takes longer. */
    uint64_t spent_ns;
    uint64_t back_offs;
    uint64_t overflow_ns;   /* CPU time of cgroups that found the program's table full, */
    uint64_t overflowed_ns; /* and when that last happened. */
    int error;              /* Of the last try to attach the program. */
} AttributionStatus;

typedef struct Status {
    const Setup *setup;
    GroupStatus *machine_groups; /* Each by its plan's index. */
    GroupStatus *cgroup_groups;
    CgroupStatus cgroups;
    AttributionStatus attribution;
    bool lacks_memory; /* For the CPUs or the history that the setup asks for. */

    bool paused;
    uint64_t paused_until_ns;
    uint64_t interval_ns;
    uint64_t started_ns;
    uint64_t read_ns;  /* When the latest sweep began. */
    uint64_t whole_ns; /* The machine's history up to here waits for no estimate. */

    uint64_t usual_sweep_ns;
    double background_overhead; /* The share of one CPU that the sources take besides sweeps. */
    uint64_t sweeps;
    uint64_t sweeps_ns;
    uint64_t missed_ticks;
    uint64_t reopens;
    uint64_t invalid_readings;
    uint64_t counter_descriptors;
} Status;

static inline GroupStatus *status_of_group(const Status *status, const PlannedGroup *plan) {
    return &(plan->scope == SCOPE_CGROUP ? status->cgroup_groups : status->machine_groups)[plan->index];
}

/* By slot. */
static inline const uint64_t *group_status_raw(const GroupStatus *group, const PlannedGroup *plan, size_t lane) {
    return &group->raw[lane * plan->slots.count];
}

/* The share of one CPU that counting takes. */
static inline double status_overhead(const Status *status) {
    return (double)status->usual_sweep_ns / (double)status->interval_ns + status->background_overhead;
}

static inline Detail status_detail(const Status *status) {
    if (status->setup->attribution.mode == ATTRIBUTION_PERF)
        return status->setup->cgroup_root.path ? DETAIL_CGROUPS : DETAIL_NONE;
    return status->attribution.detail;
}

/* Only a cgroup with counters of its own has one. */
static inline uint64_t status_cgroup_descriptors(const Status *status) {
    return status->setup->attribution.mode == ATTRIBUTION_PERF ? status->cgroups.counted : 0;
}

/* How far back a tier reaches once it is full. */
static inline uint64_t status_reach_ns(const Status *status, const Store *store, Tier tier) {
    return (store->retention.rows[tier] - 1) * MAX(tier_step_ns(tier), status->interval_ns);
}

/* Whether a group of this domain is opened on the lane. */
bool lane_is_in(const Lane *lane, const Domain *domain);
const char *lane_core_type_label(const Lane *lane, const Machine *machine);
