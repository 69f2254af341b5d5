#pragma once

/* From a slice's sums for all cgroups or processes to the rows that a query shows: pods added up, the filter and the
 * limit applied, and what is left of the machine as one more row.
 *
 * The rows add up to the machine's count. Where estimates would exceed it, all are scaled down alike. */

#include "daemon/query/cells.h"

typedef struct ShownRules {
    Rollup rollup;
    const char *cgroup;  /* For cgroup_names_match(), or NULL. */
    size_t top;          /* 0 for all. */
    const char *rank_by; /* The item that decides the top. NULL for the first event. */
    bool keeps_rows;     /* A row stays, without values, in the slices that do not have it. */
} ShownRules;

/* Zero is an empty one. */
typedef struct Shown {
    TargetSums rows;
    SliceTarget other;

    /* For each of the slice's targets, the index of the nearest one above it, or SIZE_MAX. */
    size_t *parents;
    uint64_t parents_made_for;
} Shown;

/* `machine` has the same inputs as `inputs`, for the machine, and the slice's lanes are their sums. It scales the
 * slice's targets in place. Returns 0 or -ENOMEM. */
int shown_make(Shown *shown, Slice *slice, const Inputs *inputs, const Inputs *machine, const ShownRules *rules);
void shown_done(Shown *shown);

/* Each returns 0 or -ENOMEM. */
int inputs_of_machine(const Inputs *inputs, Inputs *ret);
int columns_of_shown(Arena *arena, const Shown *shown, Columns *ret);
