#pragma once

/* The arithmetic of multiplexing, for one group on one CPU. Each interval is scaled on its own: scaling the lifetime
 * totals instead makes them fall, and is off by up to two thirds when the load changes with the competition. */

#include "common/counter-group.h"

typedef struct Scaler {
    uint64_t enabled_ns;
    uint64_t running_ns;
    uint64_t carried_ns; /* Enabled time since the group last ran, which its next estimate will cover. */
    bool starved;
    bool doubts_baseline; /* It came from an impossible reading, so even a possible delta from it may be wrong. */
} Scaler;

typedef enum Verdict {
    VERDICT_MEASURED,
    VERDICT_IDLE,    /* No time has passed. */
    VERDICT_CARRIED, /* It did not run; the next read that did will cover this stretch. */
    VERDICT_STARVED, /* It did not run, and has not for too long to estimate. */
    VERDICT_INVALID,
} Verdict;

typedef struct Step {
    Verdict verdict;
    uint64_t elapsed_ns; /* Enabled time since the last read. */
    uint64_t covered_ns; /* The time that the deltas, multiplied by `factor`, stand for. */
    uint64_t lost_ns;    /* Time that will never be estimated. */
    uint64_t running_ns;
    double factor;
} Step;

typedef struct ScalerLimits {
    uint64_t carry_ns;
    uint64_t wall_ns; /* Since the last read: enabled time cannot have grown by much more. */
    double events_per_ns;
    uint64_t gauges; /* A bit for each member whose value is not a count. */
} ScalerLimits;

/* Updates the baseline in `last_values`. When it was measured, leaves the deltas in `reading->values`. */
Step scaler_step(Scaler *scaler, uint64_t *last_values, GroupReading *reading, const ScalerLimits *limits);
