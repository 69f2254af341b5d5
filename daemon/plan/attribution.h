#pragma once

/* How work is attributed to cgroups and processes, and with BPF, which of the machine's counters that reads. */

#include "daemon/bpf/loader.h"
#include "daemon/bpf/shared.h"
#include "daemon/config/config.h"
#include "daemon/plan/layout.h"

enum {
    /* Series can share a slot, as a metric's own do with their events'. */
    MAX_ATTRIBUTED_SERIES = 2 * BPF_MAX_SLOTS
};

/* The counters of one of the machine's groups that the BPF program reads. They have consecutive slots. */
typedef struct Tap {
    const PlannedGroup *group;
    size_t first_slot;
    /* The first is then the group's clock: a cpu-clock that runs only while the group is on the PMU. */
    bool has_clock;
    LIST(size_t) members; /* For each slot, the counter's place in the group. */
    LIST(Feed) feeds;     /* From the program's slots to the attributed series. */
    StringList timed;     /* The groups of [cgroups] whose enabled and running time it gives. */

    /* A bit for each slot that a flush must read to stand in for a read() of the group. 0 when it cannot. */
    uint32_t readout_slots;
    /* Without `has_clock`, a group can still have a clock for that alone, in a slot that only the flush reads. */
    size_t clock_slot;
} Tap;

/* A group's clock is its last member. */
static inline size_t planned_group_clock(const PlannedGroup *group) {
    return group->slots.count - 1;
}

typedef struct Attribution {
    AttributionMode mode; /* Never ATTRIBUTION_AUTO. */
    const char *reason;   /* Why it is not ATTRIBUTION_BPF, or NULL. */

    /* The rest is for ATTRIBUTION_BPF. */
    int fds[BPF_FD_COUNT]; /* Borrowed for good. */
    LIST(Tap *) taps;
} Attribution;

typedef struct Setup Setup;

/* Decides the mode, by a trial load. The events of both layouts must be resolved. */
int attribution_choose(Setup *setup, const Access *access, Error *error);
/* For ATTRIBUTION_BPF, once the machine's groups are planned: makes the taps, and `per_cgroup` to go with them. */
int attribution_tap(Setup *setup, Error *error);

/* How many cgroups [cgroups] may export. */
uint64_t attribution_max_cgroups(const Setup *setup);
