#pragma once

/* Follows each event's burst from the row of its first spike to its end. An event has one burst at a time. */

#include "daemon/incidents/incidents.h"
#include "daemon/incidents/watch.h"

enum {
    MOST_OPEN_BURSTS = 32
};

typedef struct OpenBurst {
    Incident *incident; /* It is kept in the Incidents. NULL for a free place. */
    Span span;
    /* Of its highest spike. A cgroup is known by its name, as it may leave the store. */
    TargetName *cgroup;
    Spike spike;
    /* What was usual when it began: */
    double machine_peak, hottest_peak;
    uint64_t described_ns; /* How long it was when it was last described. */
} OpenBurst;

/* Zero is an empty one. */
typedef struct Bursts {
    OpenBurst open[MOST_OPEN_BURSTS];
} Bursts;

/* For after watch_learn() of this row of seconds. */
void bursts_advance(Bursts *bursts, Watch *watch, Incidents *incidents, uint64_t row);
/* Whether it is a burst of the step's event that rose with it. */
bool burst_is_beginning_of(const Incident *burst, const Incident *step, int64_t within_us);
/* Makes the bursts that began with a step into parts of it. Those that are open then end when the step does. */
void bursts_join_step(Bursts *bursts, Watch *watch, Incidents *incidents, const Incident *step, int64_t within_us);
/* Those who suffered in a step do more work once it is over. Ends the bursts of work that began then, as parts of it.
 */
void bursts_join_recovery(Bursts *bursts, Watch *watch, Incidents *incidents, const Incident *step);
/* Ends those that are open. */
void bursts_done(Bursts *bursts, Incidents *incidents);
