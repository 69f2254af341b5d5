#pragma once

/* A layout at work for one target: the whole machine, or one cgroup. */

#include "daemon/source/perf/group.h"

typedef struct Meter {
    const Layout *layout;
    int cgroup_fd;  /* Borrowed. */
    Track **tracks; /* By series. */
    Group *groups;  /* In the layout's order. */
    bool history_dropped;
} Meter;

/* Its counters start closed. With a `predecessor`, it is of no use until meter_take_over(), which cannot fail: so a
 * reload changes everything or nothing. */
int meter_new(const Layout *layout, int cgroup_fd, Meter *predecessor, const Sweep *sweep, Meter **ret);
/* Takes the totals, history and open counters of all that has not changed. The predecessor can then only be freed. */
void meter_take_over(Meter *meter, Meter *predecessor, const Sweep *sweep);
void meter_free(Meter *meter, const Sweep *sweep);

/* Makes room for new sites and a new retention. After a failure the meter works as before. */
int meter_fit(Meter *meter, const Sweep *sweep);
void meter_drop_history(Meter *meter);

void meter_open(Meter *meter, Sweep *sweep);
void meter_sweep(Meter *meter, Sweep *sweep);
void meter_close(Meter *meter, Gap reason, bool only_pinned, const Sweep *sweep);

static inline Track *meter_track(const Meter *meter, const PlannedSeries *series) {
    return meter->tracks[series->index];
}

static inline const Group *meter_group(const Meter *meter, const PlannedGroup *plan) {
    return &meter->groups[plan->index];
}
