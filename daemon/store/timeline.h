#pragma once

/* The times of history's rows, which all series share. Times are os_now_ns(), so a step of the wall clock moves
 * nothing. Each row starts where the one before it ends, and a coarse row is made of whole finer ones. */

#include "daemon/store/retention.h"
#include "daemon/store/ring.h"
#include "daemon/store/span.h"

enum {
    MAX_ROWS_PER_MERGE = 256
};

/* Consecutive rows of one tier. */
typedef struct RowRun {
    Tier tier;
    uint64_t first;
    size_t count;
} RowRun;

typedef struct Timeline {
    Ring spans[TIER_COUNT];
    uint64_t unmerged[TIER_COUNT]; /* The first row that is not yet in the next tier. */
    uint64_t end_ns;               /* Where the next sample starts. */
    uint64_t phase_ns;             /* Added to a time, it makes steps fall on the wall clock's round values. */
} Timeline;

void timeline_done(Timeline *timeline);
/* Makes steps fall on the round values of a wall clock that is this far ahead of ours. */
void timeline_align(Timeline *timeline, int64_t wall_offset_ns);

static inline const Span *timeline_span(const Timeline *timeline, Tier tier, uint64_t row) {
    return ring_row(&timeline->spans[tier], row);
}

/* The first multiple of the step after `time_ns`. */
static inline uint64_t timeline_next_step(const Timeline *timeline, uint64_t time_ns, uint64_t step_ns) {
    return time_ns + step_ns - (time_ns + timeline->phase_ns) % step_ns;
}

/* Ends the current sample. */
Span timeline_push(Timeline *timeline, uint64_t now_ns);

/* Finds rows of `tier` to merge into one row of the next, and adds that row's span. Rows that end after `settled_ns`
 * wait, unless `room` rows or more are unmerged. Each series must then merge them too. */
bool timeline_merge(Timeline *timeline, Tier tier, uint64_t settled_ns, size_t room, RowRun *ret);

/* The start of the oldest row, or `end_ns` while there is none. */
uint64_t timeline_oldest(const Timeline *timeline);
/* The same for one tier. */
uint64_t timeline_oldest_in(const Timeline *timeline, Tier tier);
Span timeline_run_span(const Timeline *timeline, RowRun run);

/* Finds the first row with its middle in `range`, or returns NULL. It is of the finest tier that reaches back so far,
 * unless a coarser row starts with it and gives the same for steps of `step_ns`. */
const Span *timeline_find(const Timeline *timeline, Span range, uint64_t step_ns, RowRun *ret);
