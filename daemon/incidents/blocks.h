#pragma once

/* The newest rows of a tier, cut into blocks of equal length for the step test. */

#include "daemon/incidents/step-test.h"
#include "daemon/incidents/watch.h"

typedef struct Blocks {
    Tier tier;
    uint64_t end_row;
    size_t rows_each, count;
} Blocks;

/* Of about 5 s in the tier of seconds, and of a minute in that of minutes. */
Blocks blocks_ending_at(const Timeline *timeline, Tier tier, uint64_t end_row);

static inline RowRun blocks_rows(const Blocks *blocks, size_t first, size_t count) {
    return (RowRun){blocks->tier, blocks->end_row - (blocks->count - first) * blocks->rows_each,
                    count * blocks->rows_each};
}

/* Fills `values` from block `first` on. A block is NAN where it was not measured, where other CPUs were measured than
 * now, or around an earlier change that is explained already. Unless `absent_is_idle`, also where the cgroup was not
 * there. */
void blocks_read(const Blocks *blocks, const Watch *watch, const Subject *subject, const Target *target, size_t first,
                 bool absent_is_idle, double values[STEP_MOST_BLOCKS]);

/* Whether a change at this block is explained already. */
bool blocks_have_edge_at(const Blocks *blocks, const Watch *watch, const Target *target, size_t block);

/* By how much a subject must change, up or down, for a step to be worth telling. */
double step_factor(const Subject *subject, const Target *target);
