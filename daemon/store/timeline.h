#pragma once

/* The times of history's rows, which all tracks share. Times are os_now_ns(), so a step of the wall clock moves
 * nothing. Each row starts where the one before it ends, and a coarse row is made of whole finer ones. */

#include "daemon/store/retention.h"
#include "daemon/store/ring.h"

typedef struct Span {
    uint64_t start_ns;
    uint64_t end_ns;
} Span;

static inline double span_seconds(Span span) {
    return (double)(span.end_ns - span.start_ns) / NS_PER_SECOND;
}

static inline uint64_t span_middle(Span span) {
    return span.start_ns + (span.end_ns - span.start_ns) / 2;
}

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

void timeline_init(Timeline *timeline, uint64_t now_ns, uint64_t wall_ns);
void timeline_done(Timeline *timeline);
int timeline_resize(Timeline *timeline, const Retention *retention);

static inline const Span *timeline_span(const Timeline *timeline, Tier tier, uint64_t row) {
    return ring_row(&timeline->spans[tier], row);
}

static inline uint64_t timeline_step_index(const Timeline *timeline, uint64_t time_ns, uint64_t step_ns) {
    return (time_ns + timeline->phase_ns) / step_ns;
}

/* The first multiple of the step after `time_ns`. */
static inline uint64_t timeline_next_step(const Timeline *timeline, uint64_t time_ns, uint64_t step_ns) {
    return time_ns + step_ns - (time_ns + timeline->phase_ns) % step_ns;
}

/* Ends the current sample. */
Span timeline_push(Timeline *timeline, uint64_t now_ns);

/* Finds rows of `tier` to merge into one row of the next, and adds that row's span. Rows that end after `settled_ns`
 * wait, unless `room` rows or more are unmerged. Each track must then merge them too. */
bool timeline_merge(Timeline *timeline, Tier tier, uint64_t settled_ns, size_t room, RowRun *ret);

/* The start of the oldest row, or `end_ns` while there is none. */
uint64_t timeline_oldest(const Timeline *timeline);

/* Rows that a query merges into one value. */
typedef struct Slice {
    Span span;
    uint64_t step_end_ns; /* Unless the step is 0. */
    RowRun runs[8];
    size_t run_count;
    size_t row_count;
} Slice;

/* Gives the rows, with their middle from `from_ns` up to `until_ns`, that share the first one's step; with step 0, that
 * row alone. Returns false when there is none. */
bool timeline_slice(const Timeline *timeline, uint64_t from_ns, uint64_t until_ns, uint64_t step_ns, Slice *ret);
