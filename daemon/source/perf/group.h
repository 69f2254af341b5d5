#pragma once

/* One planned group at work for one target, with a Counter on each site. */

#include "daemon/source/perf/scaler.h"
#include "daemon/sampler/hotplug.h"
#include "daemon/store/machine-counts.h"

typedef enum Phase {
    PHASE_CLOSED,
    PHASE_COUNTING,
    PHASE_RESTING, /* Starved, and switched off for a moment so that it does not block our other groups. */
    PHASE_EVICTED, /* Pinned, and it has lost its counters. */
} Phase;

typedef struct Counter {
    Scaler scaler;
    uint64_t read_ns; /* Time is accounted for up to here. */
    uint64_t due_ns;  /* The next try to open it, or the next switch between resting and counting. */
    /* The part of the scaler's carried time that lies in rows which are already committed. */
    uint64_t committed_ns;
    uint32_t committed_rows;
    uint32_t epoch; /* The site's, when it was opened. */
    int error;      /* Of the last open. */
    uint8_t phase;
    uint8_t closed_for; /* A Gap. */
    bool belongs;       /* The site is in the group's domain. */
} Counter;

typedef struct GroupTimes {
    uint64_t enabled_ns; /* With the time that it should have counted but was closed or off. */
    uint64_t running_ns;
} GroupTimes;

/* What the kernel holds. A reload hands it to a group that counts the same, whatever its name. */
typedef struct Bank {
    Counter *counters;
    int *fds; /* Owned, unless the site's counter is closed. This and the next have a row of slots for each site. */
    uint64_t *last_values;
    GroupTimes recent[2]; /* Over all sites: this second, and the one before. */
} Bank;

typedef struct Group {
    const PlannedGroup *plan;
    Track **tracks; /* The meter's, by series. */
    size_t site_count;
    Bank bank;
    /* Exported under the group's name, so a reload hands them on by name. */
    GroupTimes *times;
    uint64_t *raw; /* A row of slots for each site. */
    bool *has_counted;
} Group;

/* What all groups share. */
typedef struct Ledger {
    uint64_t descriptors;
    uint64_t descriptor_budget;
    uint64_t reopens;
    uint64_t invalid_readings;
} Ledger;

/* One pass over the groups. */
typedef struct Sweep {
    const Access *access;
    Sites *sites;
    const Timeline *timeline;
    const Retention *retention;
    Ledger *ledger;
    uint64_t now_ns;
    uint64_t interval_ns;
    uint64_t open_until_ns;
    bool ends_row; /* A tick, and not a read in between. */
    bool paused;
    /* Results: */
    uint32_t pending_rows; /* How many of the newest rows still wait for an estimate. */
    bool saw_hotplug;
    bool left_closed; /* Some counter is to be opened, or opened anew. */
    bool out_of_time;
} Sweep;

/* Sites can only be added. After a failure the group works as before. */
int group_fit(Group *group, const Sites *sites);
/* Its counters must be closed. */
void group_done(Group *group);

/* Each works on the counter of one site that belongs to the group. */
void counter_open(Group *group, size_t site, int cgroup_fd, Sweep *sweep);
void counter_sweep(Group *group, size_t site, Sweep *sweep);
/* Closes it if another group, read after it, has found that hotplug killed them both. */
void counter_follow_hotplug(Group *group, size_t site, Sweep *sweep);
/* What it counted since the last sweep is lost. */
void counter_close(Group *group, size_t site, Gap reason, const Sweep *sweep);
