#pragma once

/* Has the daemon plan again, from the files as they were last read, when the plan has gone out of date: an addition's
 * time is up, a counter has turned out false, or a module has brought a PMU or a tracepoint. */

#include "daemon/reload.h"
#include "daemon/status/false-counters.h"

/* Zero is a valid start. */
typedef struct Upkeep {
    Baselines baselines;
    uint64_t drivers_fingerprint; /* At the last look. */
    uint64_t next_tracepoint_look_ns;
    uint64_t resting_until_ns; /* From asking for a plan until one has come about, so that a failure is not repeated
                                  each second. */
} Upkeep;

/* Call it at the start, and after each change of the setup. */
void upkeep_begin_setup(Upkeep *upkeep, const Status *status);
void upkeep_done(Upkeep *upkeep);

/* Call it once a second, with the status up to date. */
void upkeep_run(Upkeep *upkeep, Reloader *reloader, const Status *status);
