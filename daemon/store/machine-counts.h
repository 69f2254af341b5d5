#pragma once

/* The totals and history of one series for the whole machine, with a cell for each lane in each row.
 *
 * Reads add to the lanes at any time, and a tick commits what has gathered as one row. A committed row changes only
 * while it is pending, which is until it is merged: a multiplexed counter's estimate can come some rows late. */

#include "daemon/store/peaks.h"
#include "daemon/store/sample.h"
#include "daemon/store/timeline.h"
#include "daemon/store/total.h"

/* Two fit a cache line: on a large machine, a tick waits for memory more than it computes. */
typedef struct LaneCount {
    Total total;
    /* Since the last commit: */
    float enabled_ns;
    float running_ns;
    float count;
    uint8_t gap;

    bool has_total;
} LaneCount;

_Static_assert(sizeof(LaneCount) == 32, "two fit a cache line");

/* Zero is an empty one, with no room. */
typedef struct MachineCounts {
    LaneCount *lanes;
    size_t lane_count;
    double gap_seconds; /* Time whose work the totals lack, as a mean over the lanes. */
    /* Cell 0 of a row is the sum over the lanes, which serves only for its peak. The lanes come after it. */
    Ring rows[TIER_COUNT];
    Peaks peaks;
} MachineCounts;

static inline size_t row_width(size_t lane_count) {
    return 1 + lane_count;
}

/* Lanes can only grow. After a failure the counts work as before. */
int machine_counts_resize(MachineCounts *counts, size_t lane_count, const size_t rows[TIER_COUNT]);
void machine_counts_done(MachineCounts *counts);

/* Adds a count that lies wholly in the row under way. */
static inline void lane_add(LaneCount *lane, double count, float enabled_ns, float running_ns) {
    total_add(&lane->total, count);
    lane->count += (float)count;
    lane->enabled_ns += enabled_ns;
    lane->running_ns += running_ns;
    lane->has_total = true;
}

void lane_set_gauge(LaneCount *lane, double value, uint64_t enabled_ns);

/* Notes that a part of the row under way was not measured. */
static inline void lane_miss(LaneCount *lane, Gap gap) {
    lane->gap = (uint8_t)gap_worse((Gap)lane->gap, gap);
}

/* The part of a counter's time that lies in rows which were committed as pending. */
typedef struct Pending {
    uint64_t enabled_ns;
    uint32_t rows; /* How many rows back it began. */
} Pending;

/* Adds an estimate that also covers pending rows. */
void machine_counts_add_late(MachineCounts *counts, const Timeline *timeline, size_t lane, double count,
                             GroupTimes times, Pending pending);
/* Turns pending rows into a gap, as no estimate will come for them. */
void machine_counts_abandon(MachineCounts *counts, size_t lane, Pending pending, Gap gap);

/* Each makes the newest row of the timeline's tier. `scratch` is as wide as a row. */
void machine_counts_commit(MachineCounts *counts, const Timeline *timeline, Span span);
void machine_counts_merge(MachineCounts *counts, const Timeline *timeline, RowRun run, Tally *scratch);
/* For a row of other contents. The caller fills the cells of the lanes that there are. */
void *machine_counts_push_row(MachineCounts *counts, const Timeline *timeline, Tier tier);

/* Adds the rows to `tallies`, which are as wide as a row. */
void machine_counts_tally(const MachineCounts *counts, RowRun run, Tally *tallies);
