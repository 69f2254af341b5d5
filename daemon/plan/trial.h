#pragma once

/* Asks the kernel whether a group would run. That an open succeeds proves little: the kernel checks it against an
 * empty PMU, without the NMI watchdog or other pinned users. So a trial opens the group pinned and reads it at once.
 * A pinned group either has its counters by then or reads as empty, and no waiting is needed. */

#include "daemon/plan/layout.h"

typedef enum Outcome {
    OUTCOME_RUNS,
    OUTCOME_NO_ROOM, /* It opens, but others hold the counters. */
    OUTCOME_REFUSED,
    OUTCOME_UNTRIED, /* None of the PMU's CPUs is online. */
} Outcome;

/* Owns its descriptors, and takes up counters, until trial_done(). */
typedef struct Trial {
    Outcome outcome;
    int refusal;    /* Negative errno. */
    size_t refused; /* The slot. */
    int fds[GROUP_MAX_EVENTS];
    size_t fd_count;
} Trial;

/* Fails only for trouble that says nothing about the group, such as a lack of memory. */
int trial_run(const Access *access, const Domain *domain, const Encoding *slots, size_t count, Trial *ret,
              Error *error);
/* It has no room beside any other pinned group. */
int trial_run_exclusive(const Access *access, const Domain *domain, const Encoding *slots, size_t count, Trial *ret,
                        Error *error);
void trial_done(Trial *trial);

static inline void trial_done_cleanup(Trial *trial) {
    trial_done(trial);
}
