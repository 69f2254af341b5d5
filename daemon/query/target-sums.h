#pragma once

/* The rows of one slice, added up for each cgroup or process and each input. */

#include "daemon/query/inputs.h"

typedef struct TargetInputSum {
    ChargeSum charges;
    double watched_seconds;
    Range range; /* These two are for a range input. */
    bool is_short;
    bool is_noise; /* It is the small difference of large numbers. */
} TargetInputSum;

typedef struct SliceTarget {
    TargetName *name;
    double lived_seconds;
    TargetInputSum *inputs; /* NULL if it did not live in this slice. */
    bool lives_on;          /* It lived in the last row that was added. */
    bool is_sum;            /* Of other targets, or their difference. It has no peak. */
} SliceTarget;

/* Zero is an empty one. */
typedef struct TargetSums {
    SliceTarget *items; /* By name. All that have been seen, also in earlier slices. */
    size_t count;
    uint64_t changes; /* Grows when targets come or go, or their labels change. */
    size_t input_count;
    Gap *outages; /* By input, the worst of this slice. NULL before its first row. */
    Arena arena;  /* For this slice. */

    /* A hole before the slice's first row: */
    double early_hole_seconds;
    Gap early_hole;
} TargetSums;

void target_sums_begin(TargetSums *sums, size_t input_count);
/* Lists the store's targets of this kind that lived in `span`. With `takes_labels`, the store's labels replace those
 * of the targets that were listed before. */
int target_sums_list(TargetSums *sums, const Store *store, TargetKind kind, Span span, bool takes_labels);
/* Lists them too. Returns how many cells it went through, or -ENOMEM. */
ssize_t target_sums_add(TargetSums *sums, const Inputs *inputs, const Store *store, bool is_live, TargetKind kind,
                        RowRun run);
/* Time of which nothing is kept. Those that lived right before it are taken to have lived through it unmeasured, as
 * through a pause. At the start of a slice, those that live right after it are. */
void target_sums_add_hole(TargetSums *sums, double seconds, Gap gap);
/* Takes those off the list that did not live in this slice. */
void target_sums_prune(TargetSums *sums);
void target_sums_done(TargetSums *sums);

/* NULL when it is not listed. */
const SliceTarget *target_sums_find(const TargetSums *sums, TargetKind kind, const char *id);
/* The nearest listed cgroup above this one, or NULL. */
const SliceTarget *target_sums_find_parent(const TargetSums *sums, const TargetName *name);
