#pragma once

/* Learns what is usual for each subject on the machine, on each CPU and in each cgroup, from each new row of seconds.
 * Bursts and steps are looked for only where these habits point, which keeps a second's work to one pass over the row.
 * It allocates only when subjects, CPUs or cgroups come. */

#include "daemon/incidents/habit.h"
#include "daemon/incidents/reading.h"

enum {
    EDGES_KEPT = 6
};

/* The latest times at which a change is explained already: by a step, by its end, or by hotplug. 0 for none. */
typedef struct Edges {
    uint64_t times_ns[EDGES_KEPT];
} Edges;

void edges_add(Edges *edges, uint64_t time_ns);

/* A peak that is far above the usual one of its place. There is none while `rise` is 0. */
typedef struct Spike {
    Place place;
    double usual_peak, rise;
} Spike;

typedef struct WatchedSubject {
    Habit machine;
    Habit hottest; /* Of whichever CPU is highest in each row. */
    Habit *cpus;   /* By lane. */
    size_t lanes;  /* How many were measured in the latest row. */
    /* The highest of the latest row: on a CPU, or else on the machine, or else in a cgroup. */
    Spike spike;
    uint64_t burst_until_ns; /* The end of its latest burst. */
} WatchedSubject;

typedef struct WatchedCgroup {
    TargetName *name; /* Owned. NULL while no cgroup has this number. */
    Habit *habits;    /* By subject. */
    float idle_seconds;
    Edges edges;
    int64_t step_id; /* The latest step that it changed in. */
} WatchedCgroup;

/* Set `reader.store`, and leave the rest zero. */
typedef struct Watch {
    Reader reader;
    Subjects subjects;
    WatchedSubject *watched; /* By subject. */
    WatchedCgroup *cgroups;  /* By the target's number. */
    Edges machine_edges;
    Edges hotplug_edges;

    uint64_t measures_generation;
    size_t lane_count, scratch_width, cgroup_count, working_cpus;
} Watch;

/* Follows the store's subjects, CPUs and cgroups. Returns 0 or -ENOMEM, after which nothing may be read. */
int watch_follow(Watch *watch);
void watch_learn(Watch *watch, uint64_t row);
void watch_done(Watch *watch);

/* NULL unless it is a cgroup that is watched. */
WatchedCgroup *watch_cgroup(const Watch *watch, const Target *target);
/* The place must be watched. */
Habit *watch_habit(const Watch *watch, const Subject *subject, Place place);
/* Whether a cgroup, or the machine for NULL, does enough of this for a change in it to matter. */
bool watch_matters(const Watch *watch, const Subject *subject, const Target *target);
/* Takes the subject's recent level as its usual one, everywhere. */
void watch_accept_levels(Watch *watch, const Subject *subject);

/* Declares `target` as each cgroup that is watched. */
#define WATCHED_CGROUPS_EACH(target, watch) \
    TARGETS_EACH(target, &(watch)->reader.store->targets) \
        if (watch_cgroup(watch, target))
