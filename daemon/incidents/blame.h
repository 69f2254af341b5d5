#pragma once

/* Turns the changes that were measured at one time into an incident's causes and victims.
 *
 * A victim misses more too, often more than the neighbour that drove it out of the cache. What tells them apart is that
 * the victim got slower without doing more work. */

#include "daemon/incidents/watch.h"

/* One subject's change in one cgroup, or on the machine. */
typedef struct Shift {
    const Subject *subject;
    const Target *target; /* NULL for the machine. */
    Levels levels;
    bool is_clear; /* It stands out from the noise by itself. */

    /* From inquiry_sort_out(): */
    double own;      /* A rate's change, less that of the cgroups inside. */
    bool is_passive; /* Its cgroup got slower, and did no more work. */
} Shift;

/* Set the first four, and leave the rest zero. */
typedef struct Inquiry {
    const Watch *watch;
    uint64_t start_ns;
    RowRun before, during;

    Arena arena;
    LIST(Shift) shifts;
} Inquiry;

static inline void inquiry_done_cleanup(Inquiry *inquiry) {
    arena_done(&inquiry->arena);
}

/* The ratios by which a cgroup counts as a victim: its speed, or any where that is not counted. */
bool subject_shows_harm(const Subjects *subjects, const Subject *subject);
bool levels_got_worse(const Subject *subject, const Levels *levels);
bool cgroup_is_above(const Target *upper, const Target *lower);

/* The first cause, if the store has a series for it. */
const Cause *cause_to_follow(const Incident *incident);

/* For once all shifts are there. */
void inquiry_sort_out(Inquiry *inquiry);
/* NULL when there is none. */
const Shift *inquiry_shift(const Inquiry *inquiry, const Subject *subject, const Target *target);
/* Whether no cgroup inside it has changed, so that the change of a ratio is its own. */
bool inquiry_is_innermost(const Inquiry *inquiry, const Target *target);

/* The functions below return 0 or -ENOMEM. */

/* Adds the cgroups in which a rate's change was counted. `whole` is the change on the machine, or NAN. Gives the first
 * one's shift, or NULL if there is none or it is a process in no service. */
int blame_causes(const Inquiry *inquiry, const Subject *subject, bool is_rise, double whole, Incident *incident,
                 const Shift **ret_first);
int blame_add_cause(const Inquiry *inquiry, const Shift *shift, double share, Incident *incident);
/* Adds the cgroups that got worse, but for `cause`, which may be NULL. */
int blame_victims(const Inquiry *inquiry, const Target *cause, Incident *incident);
/* Copies a cgroup's path and title into the incident. */
int blame_name(Incident *incident, const Target *target, const char **ret_cgroup, const char **ret_service);
