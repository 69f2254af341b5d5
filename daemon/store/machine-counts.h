#pragma once

/* One event's totals and history, with a lane for each CPU or uncore domain, or a single lane for a cgroup.
 * Reads add to the lanes at any time; a tick then commits what has gathered as one row. */

#include "daemon/store/peaks.h"
#include "daemon/store/sample.h"
#include "daemon/store/timeline.h"

/* A sum that keeps small additions however large it grows: they gather in `rest`, which moves to `whole` before it
 * gets too coarse. For a gauge, `rest` is its last value. */
typedef struct Total {
    uint64_t whole;
    double rest;
} Total;

/* Two fit a cache line: on a large machine, a tick waits for memory more than it computes. */
typedef struct Lane {
    Total total;
    /* Since the last commit: */
    float enabled_ns;
    float running_ns;
    float count;
    uint8_t gap;
    bool observed;

    bool counted; /* Ever. */
} Lane;

typedef struct Track {
    /* A cgroup's lane is fed by every CPU, each enabled only while the cgroup runs, so rates go by the row's length. */
    bool is_cgroup;
    uint64_t born_ns;
    double gap_seconds; /* Time whose work the totals lack, as a mean over the lanes. */
    float missed_ns;    /* A cgroup's enabled time that was not measured, since the last commit. */
    Lane *lanes;
    size_t lane_count;
    Tally *tallies; /* Scratch space, as wide as a row. */
    /* Cell 0 of a row is the whole machine, but not for a cgroup; then come the lanes. */
    Ring rows[TIER_COUNT];
    Bursts bursts;
} Track;

static inline size_t track_row_width(bool is_cgroup, size_t lane_count) {
    return lane_count + !is_cgroup;
}

int track_new(const Timeline *timeline, bool is_cgroup, uint64_t now_ns, Track **ret);
void track_free(Track *track);
/* Lanes can only grow. After a failure the track works as before. */
int track_resize(Track *track, size_t lane_count, const Retention *retention);
/* Starts `track` off with the past of another that counts the same event. */
int track_copy_history(Track *track, const Track *source);
uint64_t track_bytes(const Track *track);

/* A stretch of time that a read has measured or estimated. */
typedef struct Stretch {
    uint64_t enabled_ns;
    uint64_t running_ns;
    /* The part of `enabled_ns` that lies in rows which were committed as pending, and how many rows back it began. */
    uint64_t committed_ns;
    uint64_t committed_rows;
} Stretch;

void track_add(Track *track, const Timeline *timeline, size_t index, double count, const Stretch *stretch);

static inline void total_add(Total *total, double count) {
    total->rest += count;
    if (__builtin_expect(total->rest < 0x1p36, true))
        return;
    /* Only an absurd scale reaches these two limits. The total then stops, rather than wrap and fall. */
    double rest = MIN(total->rest, 0x1p62);
    int64_t whole = (int64_t)rest;
    if (__builtin_add_overflow(total->whole, (uint64_t)whole, &total->whole))
        total->whole = UINT64_MAX;
    total->rest = rest - (double)whole;
}

/* What track_add() does for a stretch that lies wholly in the current row. */
static inline void lane_add(Lane *lane, double count, float enabled_ns, float running_ns) {
    total_add(&lane->total, count);
    lane->count += (float)count;
    lane->enabled_ns += enabled_ns;
    lane->running_ns += running_ns;
    lane->observed = lane->counted = true;
}

void track_set_gauge(Track *track, size_t index, double value, uint64_t enabled_ns);

/* Notes time that was not measured. */
void track_miss(Track *track, size_t index, Gap gap, uint64_t enabled_ns);
/* Turns the last `rows` pending rows into a gap, as no estimate will come for them. */
void track_abandon(Track *track, size_t lane, uint64_t rows, Gap gap);

/* These follow timeline_push() and timeline_merge(). */
void track_commit(Track *track, Span span);
void track_merge(Track *track, RowRun run);

/* Merges the runs' rows into `track->tallies`, and returns that of lane 0. */
const Tally *track_tally(const Track *track, const RowRun *runs, size_t run_count);

/* After track_tally(), and not for a cgroup. Only its peak has a meaning. */
static inline const Tally *track_machine_tally(const Track *track) {
    return track->tallies;
}
