#pragma once

/* The rows of one slice, added up for each lane and input. The rows can come from several stores, whose lanes differ.
 */

#include "daemon/query/inputs.h"

/* What tells one lane from another, in any store. It has no padding, so it can be compared as bytes. */
typedef struct LaneKey {
    CpuPlace place;
    int sibling;
    char pmu[sizeof((Lane){0}.pmu)]; /* Empty for a CPU. */
} LaneKey;

typedef struct SliceLane {
    LaneKey key;
    bool is_listed;   /* It gets a column of its own. */
    bool is_expected; /* It was to be counted in this slice. */
    double halted_seconds;
} SliceLane;

/* What one input has for the machine as a whole. */
typedef struct InputSum {
    Tally of_all_lanes; /* Only its peak has a meaning. */
    double fed_seconds;
    Range range; /* These two are for a range input. */
    bool is_short;
} InputSum;

/* Zero is an empty one. */
typedef struct LaneSums {
    SliceLane *lanes; /* All that have been seen, also in earlier slices. */
    size_t lane_count;
    uint64_t changes; /* Grows when lanes come, move, or start or stop being listed. */
    size_t input_count;
    Tally *tallies; /* A row of inputs for each lane. */
    Range *ranges;  /* The same, for the range inputs. */
    InputSum *inputs;
} LaneSums;

/* Begins a slice, with the lanes that the store has now. */
int lane_sums_begin(LaneSums *sums, const Store *store, size_t input_count);
/* `is_live` marks the store that lane_sums_begin() was given. Returns how many cells it went through, or -ENOMEM. */
ssize_t lane_sums_add(LaneSums *sums, const Inputs *inputs, const Store *store, bool is_live, RowRun run);
/* Nothing is kept of a part of the slice. */
void lane_sums_note_hole(LaneSums *sums, Gap gap);
void lane_sums_done(LaneSums *sums);

static inline const Tally *lane_sums_tally(const LaneSums *sums, size_t lane, size_t input) {
    return &sums->tallies[lane * sums->input_count + input];
}

static inline bool lane_is_uncore(const SliceLane *lane) {
    return lane->key.pmu[0] != '\0';
}
