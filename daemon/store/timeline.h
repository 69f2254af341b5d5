#pragma once

/* The times of history's rows, which all series share. Times are os_now_ns(), so a step of the wall clock moves
 * nothing. Each row starts where the one before it ends, and a coarse row is made of whole finer ones. */

#include <assert.h>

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
    int64_t wall_offset_ns;        /* Added to a time, it gives nanoseconds since the Unix epoch. */
} Timeline;

void timeline_done(Timeline *timeline);

/* NULL when the row is gone or not yet there. */
static inline const Span *timeline_span(const Timeline *timeline, Tier tier, uint64_t row) {
    return ring_row(&timeline->spans[tier], row);
}

/* For a row that the caller knows to be there. */
static inline Span timeline_kept_span(const Timeline *timeline, Tier tier, uint64_t row) {
    const Span *span = timeline_span(timeline, tier, row);
    assert(span);
    return *span;
}

static inline int64_t timeline_wall_ns(const Timeline *timeline, uint64_t time_ns) {
    return (int64_t)time_ns + timeline->wall_offset_ns;
}

/* Rounded down, also before the Unix epoch. */
int64_t timeline_wall_us(const Timeline *timeline, uint64_t time_ns);
/* The time of a wall time that is within 146 years of the epoch. */
uint64_t timeline_time_of(const Timeline *timeline, int64_t wall_ns);
/* The first time after `time_ns` at which the wall clock shows a multiple of the step. */
uint64_t timeline_next_step(const Timeline *timeline, uint64_t time_ns, uint64_t step_ns);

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
/* The first row whose middle is not before `time_ns`, or the ring's `next`. */
uint64_t timeline_search(const Timeline *timeline, Tier tier, uint64_t time_ns);

/* Finds the first row with its middle in `range`, or returns NULL. It is of the finest tier that reaches back so far,
 * unless a coarser row starts with it and gives the same for steps of `step_ns`. */
const Span *timeline_find(const Timeline *timeline, Span range, uint64_t step_ns, RowRun *ret);
