#pragma once

/* Chooses the block that a query goes on with, by the rule that timeline_find() has for rows in memory: the finest
 * there is, unless a coarser one gives the same. */

#include "daemon/archive/disk.h"
#include "daemon/store/store.h"

typedef struct LookupWish {
    Span range; /* What is left of the query's. */
    uint64_t step_ns;
    Tier finer_than; /* What memory has for that time, or TIER_COUNT. */
    bool with_targets;
} LookupWish;

/* Zero is an empty one. */
typedef struct LookupAnswer {
    Span span; /* It holds from the start of the range, up to where the choice may be another. */
    bool has_excerpt;
    Store excerpt;
    Gap gap; /* Why there is no excerpt. GAP_NONE after the end of a file. */
} LookupAnswer;

/* Replaces what `answer` held. Free its excerpt with store_done(). */
int disk_look_up(const Disk *disk, const LookupWish *wish, LookupAnswer *answer, Error *error);

/* Whether whole rows of the tier make up such steps. */
static inline bool tier_fits_step(Tier tier, uint64_t step_ns) {
    return tier != TIER_SAMPLES && step_ns > 0 && step_ns % tier_step_ns(tier) == 0;
}

/* Up to where the tier's rows end within the range. One that begins earlier is in by its middle. */
static inline uint64_t whole_rows_until(Tier tier, Span range) {
    return range.end_ns - MIN(tier_step_ns(tier) / 2, range.end_ns);
}
