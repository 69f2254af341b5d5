#pragma once

/* A layout says what is counted for one kind of target, the whole machine or any one cgroup, and in which groups.
 *
 *     WantedEvent --is a Member of--> PlannedGroup --has a Feed to--> PlannedSeries <--reads-- PlannedMetric
 *                                     (on one Domain)
 *
 * A group is perf's: counters that are on the PMU at the same moments, and are read with one call. A slot is the
 * position of one counter in what that call returns.
 *
 * wants.h fills in the events, the written groups and the metrics; planner.h the rest. All of it lives in the setup's
 * arena, and does not change once it is planned. Then these hold:
 * - An event has a series unless it is missing on every PMU.
 * - On any one CPU, or instance of an uncore PMU, exactly one group feeds a series.
 * - A metric has a series for each input, unless it is unavailable. */

#include "common/events/event.h"
#include "common/linux/topology.h"
#include "common/protocol/terms.h"

typedef struct PlannedSeries PlannedSeries;

typedef struct WantedEvent {
    Event event;
    const char *origin;
    Scope scope;
    bool was_false;        /* It was counted, and turned out not to count what it should. */
    bool named;            /* It is wanted for itself, and not only as a metric's input. */
    bool ungrouped;        /* It is wanted outside any written group, so the planner must find it one. */
    PlannedSeries *series; /* NULL when no PMU here counts it. */
} WantedEvent;

typedef LIST(WantedEvent *) WantedEvents;

/* A group as the user wrote it: {a,b} or [group NAME]. */
typedef struct WrittenGroup {
    const char *name;
    const char *origin;
    bool pinned;
    bool exclusive;
    WantedEvents events;
} WrittenGroup;

enum {
    ANY_CORE_TYPE = -1
};

/* A PMU that groups are opened on: a core type, one box of an uncore PMU, or the kernel's software events. */
typedef struct Domain {
    const char *pmu;
    PmuKind kind;
    int core_type;
    int trial_cpu; /* -1 while none of its CPUs is online. */
    size_t places; /* On how many CPUs a group is opened, as things stand. */
    /* For an uncore PMU: CPUs of its cpumask whose die does not have it. */
    LIST(CpuPlace) lacking;
    bool is_surveyed;
} Domain;

/* An event in a group. */
typedef struct Member {
    WantedEvent *wanted;
    const EventCode *code;
    size_t slot; /* Which of the group's counters it reads, unless `code->missing`. */
} Member;

/* Carries one counter's counts to one series. */
typedef struct Feed {
    size_t slot;
    size_t series;
    double scale;
    double share; /* Of one CPU or domain among all that feed the series. */
} Feed;

/* A written group gives one of these for each PMU that it counts on, all with its name. */
typedef struct PlannedGroup {
    size_t index;
    const char *name;
    const Domain *domain;
    Scope scope;
    bool written;
    bool pinned;
    bool exclusive;
    bool crowded_out;  /* In its trial, others held the counters that it needs. */
    bool has_hardware; /* It takes counters that others may want. */
    double expected_coverage;
    double coverage_beside_cgroup;
    LIST(Member) members;
    LIST(Encoding) slots; /* Empty when every member is missing. */
    uint64_t gauges;      /* A bit for each slot. */
    LIST(Feed) feeds;
} PlannedGroup;

typedef LIST(PlannedGroup *) PlannedGroups;

/* An event's totals and history, fed by one group on each CPU or uncore domain. A metric whose events share another
 * group than the one that feeds their own series gets series of its own. */
struct PlannedSeries {
    size_t index;
    const WantedEvent *wanted;
    const char *metric; /* NULL for the event's own. */
    PlannedGroups sources;
};

typedef struct PlannedMetric {
    const char *name;
    const Formula *formula; /* NULL when there is none for this CPU. */
    const char *unit;
    const char *summary;
    Scope scope;
    bool named;              /* Otherwise it comes free with events that are counted anyway. */
    const char *unavailable; /* Why, or NULL. */
    WantedEvents inputs;
    PlannedGroups groups; /* The groups that hold all its inputs, one for each core type at most. */
    bool split;           /* On some core type the inputs count, but not together. */
    const PlannedSeries *series[FORMULA_MAX_INPUTS];
} PlannedMetric;

typedef struct Layout {
    bool for_cgroups;
    WantedEvents events;
    LIST(WrittenGroup *) written;
    LIST(PlannedMetric *) metrics;
    PlannedGroups groups;
    LIST(PlannedSeries *) series;
} Layout;

/* Each gives NULL when there is none. */
WantedEvent *layout_event(const Layout *layout, const char *name);
const PlannedMetric *layout_metric(const Layout *layout, const char *name);
/* The first member that counts this event. */
const Member *planned_group_member(const PlannedGroup *group, const WantedEvent *wanted);
/* How many of these events the group counts. */
size_t planned_group_overlap(const PlannedGroup *group, const WantedEvents *events);
Scope layout_scope_of(const Layout *layout, PmuKind kind);

bool wanted_events_contain(const WantedEvents *events, const WantedEvent *wanted);
/* The code whose `missing` says why no PMU counts it, or NULL when one does. */
const EventCode *event_missing_everywhere(const Event *event);
/* Whether both count the same thing wherever both count. */
bool event_same_meaning(const Event *a, const Event *b);
bool encoding_equal(const Encoding *a, const Encoding *b);
/* For all work on `cpu`. */
void planned_group_request(const PlannedGroup *group, int cpu, GroupRequest *ret);
