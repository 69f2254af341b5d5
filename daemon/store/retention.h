#pragma once

/* How many rows each tier of history keeps. */

#include <stdbool.h>

#include "common/base/macros.h"
#include "common/protocol/terms.h"

typedef struct RetentionWish {
    uint64_t keep_ns[TIER_COUNT];
    uint64_t memory_limit;
    uint64_t shortest_interval_ns;
    uint64_t longest_interval_ns;
    size_t range_cells; /* What merged rows have beside the others: the lows and highs of ratios. */
} RetentionWish;

typedef struct Retention {
    size_t rows[TIER_COUNT];
    uint64_t keep_ns[TIER_COUNT];
    uint64_t bytes; /* Above the limit only when even the shortest history does not fit. */
    bool shortened;
} Retention;

/* The length of a tier's rows, unless the interval is longer. 0 for samples. */
uint64_t tier_step_ns(Tier tier);
size_t tier_cell_size(Tier tier);

/* How long a multiplexed group may go without running before it counts as starved. */
static inline uint64_t carry_limit_ns(uint64_t interval_ns) {
    return MAX(2 * NS_PER_SECOND, 2 * interval_ns);
}

/* How long a sample can still be changed by a late estimate. */
static inline uint64_t settling_ns(uint64_t interval_ns) {
    return carry_limit_ns(interval_ns) + 2 * interval_ns;
}

/* `cells` is the number of cells in one row of all series together. */
Retention retention_fit(const RetentionWish *wish, size_t cells);
