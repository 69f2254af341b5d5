#pragma once

/* The columns of a rollup, and which lanes or which target each stands for. They hold until the sums that they were
 * made from count a change. */

#include "common/linux/cpu-list.h"
#include "daemon/query/lane-sums.h"
#include "daemon/query/target-sums.h"

typedef LIST(size_t) LaneIndices;

typedef struct Column {
    const char *id;

    LaneIndices cpus; /* In the order of their numbers. */
    LaneIndices uncore;
    bool is_whole_machine;
    bool is_narrowed; /* To some CPUs, by the query. */

    const SliceTarget *target;
    const SliceTarget *parent; /* The nearest listed cgroup above it. */
} Column;

typedef LIST(Column) Columns;

/* Each returns 0 or -ENOMEM. `only` may be NULL for all CPUs. */
int columns_of_lanes(Arena *arena, const LaneSums *sums, Rollup rollup, const CpuList *only, Columns *ret);
int columns_of_targets(Arena *arena, const TargetSums *sums, Columns *ret);
