#pragma once

/* What the daemon and its clients must judge alike. */

#include <stdbool.h>

#include "common/base/macros.h"
#include "common/protocol/terms.h"

/* How long `pmctl add` counts. */
#define DEFAULT_ADDITION_NS (10 * NS_PER_MINUTE)
#define SHORTEST_ADDITION_NS NS_PER_SECOND
#define LONGEST_ADDITION_NS (24 * NS_PER_HOUR)

/* A value that was measured for less than this share of its time is an estimate. */
#define ESTIMATE_BELOW_COVERAGE 0.999

static inline bool is_estimate(double coverage) {
    return coverage < ESTIMATE_BELOW_COVERAGE;
}

static inline Gap gap_worse(Gap a, Gap b) {
    return a > b ? a : b;
}

/* No work was done in such a gap, so in a sum it counts as zero. */
static inline bool gap_is_halt(Gap gap) {
    return gap == GAP_OFFLINE || gap == GAP_SUSPENDED;
}

/* Whether it hides work that should have been counted. A pending stretch is estimated later. */
static inline bool gap_loses_counts(Gap gap) {
    return gap != GAP_NONE && gap != GAP_ABSENT && gap != GAP_PENDING && !gap_is_halt(gap);
}

/* Whether its columns are those who did the work, and not the places where it was done. */
static inline bool rollup_is_attributed(Rollup by) {
    return by == ROLLUP_CGROUP || by == ROLLUP_POD || by == ROLLUP_PROCESS;
}

/* Whether an event or a metric of this scope has values in this rollup. */
static inline bool scope_fits_rollup(Scope scope, Rollup by) {
    if (by == ROLLUP_ANY)
        return true;
    if (scope == SCOPE_UNCORE)
        return by == ROLLUP_SOCKET || by == ROLLUP_MACHINE;
    if (scope == SCOPE_CGROUP)
        return rollup_is_attributed(by);
    return !rollup_is_attributed(by);
}
