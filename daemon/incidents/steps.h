#pragma once

/* Looks for steps where the habits have shifted, and follows each until it goes back or becomes the new usual. */

#include "daemon/incidents/bursts.h"

enum {
    MOST_OPEN_STEPS = 16
};

typedef struct OpenStep {
    Incident *incident; /* It is kept in the Incidents. NULL for a free place. */
    uint64_t start_ns, told_ns;
    int64_t mark; /* The `step_id` of the cgroups that changed in it. */
    /* For how many seconds more it has been nearer to the old level than to the new, since when, and how many end it.
     */
    double back_seconds, needed_seconds;
    uint64_t back_since_ns;
} OpenStep;

/* Zero is an empty one. */
typedef struct Steps {
    OpenStep open[MOST_OPEN_STEPS];
    int64_t last_mark;
    size_t next_series[TIER_COUNT]; /* Where the search goes on, when one row's time did not reach for all. */
} Steps;

/* For after watch_learn() of this row of seconds. */
void steps_advance(Steps *steps, Bursts *bursts, Watch *watch, Incidents *incidents, uint64_t row);
/* Ends those that are open, as lasting. */
void steps_done(Steps *steps, Incidents *incidents);
