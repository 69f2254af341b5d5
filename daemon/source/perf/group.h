#pragma once

/* One planned group at work for one target, with a counter on each of its lanes. */

#include "daemon/source/perf/scaler.h"
#include "daemon/source/source.h"

/* counter.c has the ways from one to another. */
typedef enum Phase {
    PHASE_CLOSED,
    PHASE_COUNTING,
    PHASE_RESTING, /* Starved, and switched off for a moment so that it does not block our other groups. */
    PHASE_EVICTED, /* Pinned, and it has lost its counters. */
} Phase;

typedef struct Counter {
    Scaler scaler;
    uint64_t read_ns;  /* Time is accounted for up to here. */
    uint64_t due_ns;   /* The next try to open it, or the next switch between resting and counting. */
    Pending pending;   /* The part of the scaler's carried time that lies in committed rows. */
    uint32_t hotplugs; /* The lane's, when it was opened. */
    int error;         /* Of the last open. */
    uint8_t phase;
    uint8_t closed_for;   /* A Gap. */
    bool has_clock_times; /* The scaler's times were last moved on by the group's clock, not by the kernel's word. */
    bool belongs;         /* The lane is in the group's domain. */
} Counter;

/* What the kernel holds for a group. A reload hands it to a group that counts the same, whatever its name. */
typedef struct Counters {
    Counter *items; /* By lane. */
    int *fds; /* Owned, unless the lane's counter is closed. This and the next have a row of slots for each lane. */
    uint64_t *last_values;
    GroupTimes this_second; /* Over all lanes. */
    GroupTimes last_second;
} Counters;

typedef struct Group Group;

/* Where a group's findings go: to the machine's series, or to a cgroup's. */
typedef struct Recorder {
    /* A read, whatever its verdict. `when` goes from the previous read to this one. */
    void (*record)(Group *group, size_t lane, const GroupReading *deltas, const Estimate *estimate, Span when);
    /* This much enabled time of the row under way waits for an estimate. */
    void (*defer)(Group *group, size_t lane, uint64_t enabled_ns);
    /* The estimate that committed rows wait for will not come. */
    void (*abandon)(Group *group, size_t lane, Pending pending, Gap gap);
    /* Time in which the counter was closed or off, so that the kernel's own times stood still. */
    void (*miss)(Group *group, size_t lane, Gap gap, Span when);
} Recorder;

/* The first member of its recorder's own struct. Set the first four, and leave the rest zero. */
struct Group {
    const PlannedGroup *plan;
    SourceContext *context;
    const Recorder *recorder;
    int cgroup_fd; /* Borrowed; -1 for the machine. */

    size_t lane_count;
    Counters counters;
};

/* Makes room for the store's lanes, which only grow. After a failure the group works as before. */
int group_fit(Group *group);
/* Closes its counters first. */
void group_done(Group *group);

void group_open(Group *group, Opening *opening);
void group_close(Group *group, Gap reason);
/* After a sweep that saw hotplug: closes the counters that were read before another group found it. */
void group_follow_hotplug(Group *group, const Sweep *sweep);
/* Takes the counters of `old` if they are open and count the same. Returns whether it did. */
bool group_take_counters(Group *group, Group *old);

void group_start_second(Group *group);
void group_add_to_census(const Group *group, CounterCensus *census);

static inline bool group_has_lane(const Group *group, size_t lane) {
    return lane < group->lane_count && group->counters.items[lane].belongs;
}

static inline Lane *group_lane(const Group *group, size_t lane) {
    return &store_lanes(group->context->store, group->plan->scope)->items[lane];
}

static inline bool group_pins_counters(const Group *group) {
    return group->plan->pinned && group->plan->has_hardware;
}

static inline bool group_counts_cgroup(const Group *group) {
    return group->plan->scope == SCOPE_CGROUP;
}
