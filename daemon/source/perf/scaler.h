#pragma once

/* The arithmetic of multiplexing, for one group on one CPU. Each interval is scaled on its own: scaling the lifetime
 * totals instead makes them fall, and is off by up to two thirds when the load changes with the competition. */

#include "common/base/macros.h"
#include "common/linux/counter-group.h"
#include "common/linux/machine.h"
#include "common/protocol/terms.h"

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

typedef struct Estimate {
    Verdict verdict;
    uint64_t elapsed_ns; /* Enabled time since the last read. */
    uint64_t covered_ns; /* The time that the deltas, multiplied by `factor`, stand for. */
    uint64_t lost_ns;    /* Time that will never be estimated. */
    uint64_t running_ns;
    double factor;
} Estimate;

typedef struct ScalerLimits {
    uint64_t carry_ns;
    uint64_t wall_ns; /* Since the last read: enabled time cannot have grown by much more. */
    double events_per_ns;
    uint64_t gauges; /* A bit for each member whose value is not a count. */
} ScalerLimits;

/* Values and times are not read in one instant, and clocks drift: be generous, as this is only against nonsense. */
#define SCALER_SLACK_NS (10 * NS_PER_MS)

/* Each is far above what such a PMU can give: occupancy events add hundreds in a cycle, RAPL counts 2^32 to the joule,
 * and some tracepoints add a duration. */
static inline double most_events_per_ns(PmuKind kind) {
    if (kind == PMU_CORE)
        return 4096;
    return kind == PMU_SOFTWARE ? 1e8 : 1e6;
}

static inline bool is_possible_count(uint64_t count, uint64_t running_ns, double events_per_ns) {
    return (double)count <= events_per_ns * (double)(int64_t)(running_ns + SCALER_SLACK_NS);
}

/* Nothing of the past bears on its next estimate. */
static inline bool scaler_is_settled(const Scaler *scaler) {
    return scaler->carried_ns == 0 && !scaler->starved && !scaler->doubts_baseline;
}

/* For some time, and no longer than it was enabled. */
static inline bool scaler_has_run(const Scaler *scaler, const GroupReading *reading) {
    uint64_t running_ns = reading->running_ns - scaler->running_ns;
    return running_ns > 0 && running_ns <= reading->enabled_ns - scaler->enabled_ns;
}

/* Unsigned subtraction also covers a counter that wraps at 2^64. Returns whether each delta is possible. */
static inline bool take_deltas(uint64_t *last_values, GroupReading *reading, uint64_t running_ns,
                               const ScalerLimits *limits) {
    uint64_t largest = 0;
    const uint64_t count = reading->count, gauges = limits->gauges;
    for (size_t i = 0; i < count; i++) {
        uint64_t value = reading->values[i], delta = value - last_values[i];
        last_values[i] = value;
        if (gauges && gauges >> i & 1)
            continue;
        reading->values[i] = delta;
        largest = MAX(largest, delta);
    }
    return is_possible_count(largest, running_ns, limits->events_per_ns);
}

/* Updates the baseline in `last_values`. When it was measured, leaves the deltas in `reading->values`.
 * Inline, as it runs for each group on each CPU. */
static inline Estimate scaler_estimate(Scaler *scaler, uint64_t *last_values, GroupReading *reading,
                                       const ScalerLimits *limits) {
    Estimate estimate = {.elapsed_ns = reading->enabled_ns - scaler->enabled_ns,
                         .running_ns = reading->running_ns - scaler->running_ns};
    scaler->enabled_ns = reading->enabled_ns;
    scaler->running_ns = reading->running_ns;

    bool times_possible = estimate.elapsed_ns <= 2 * limits->wall_ns + NS_PER_SECOND &&
                          estimate.running_ns <= estimate.elapsed_ns + SCALER_SLACK_NS;
    if (!times_possible)
        estimate.elapsed_ns = estimate.running_ns = limits->wall_ns;
    estimate.running_ns = MIN(estimate.running_ns, estimate.elapsed_ns);
    uint64_t stretch_ns = scaler->carried_ns + estimate.elapsed_ns;

    if (times_possible && estimate.running_ns == 0) {
        scaler->starved |= stretch_ns > limits->carry_ns;
        estimate.verdict = estimate.elapsed_ns == 0 ? VERDICT_IDLE
                           : scaler->starved        ? VERDICT_STARVED
                                                    : VERDICT_CARRIED;
        estimate.lost_ns = scaler->starved ? stretch_ns : 0;
        scaler->carried_ns = stretch_ns - estimate.lost_ns;
        return estimate;
    }

    bool possible = take_deltas(last_values, reading, estimate.running_ns, limits) && times_possible;
    if (!possible || scaler->doubts_baseline) {
        estimate.verdict = VERDICT_INVALID;
        estimate.running_ns = 0;
    } else {
        /* Coming out of starvation, the time that it did not run is the gap's end, not multiplexing. */
        estimate.covered_ns = scaler->starved ? estimate.running_ns : stretch_ns;
        estimate.factor = estimate.covered_ns == estimate.running_ns
                              ? 1
                              : (double)(int64_t)estimate.covered_ns / (double)(int64_t)estimate.running_ns;
    }
    estimate.lost_ns = stretch_ns - estimate.covered_ns;
    scaler->carried_ns = 0;
    scaler->starved = false;
    scaler->doubts_baseline = !possible;
    return estimate;
}

/* Why `lost_ns` was lost, or GAP_NONE. */
static inline Gap estimate_gap(const Estimate *estimate) {
    if (estimate->verdict == VERDICT_INVALID)
        return GAP_INVALID;
    return estimate->lost_ns > 0 ? GAP_STARVED : GAP_NONE;
}
