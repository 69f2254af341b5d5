#pragma once

/* The columns of a rollup, and which lanes add up to each. They hold until the sampler's generation changes. */

#include "daemon/sampler/sampler.h"

typedef LIST(size_t) Lanes;

typedef struct Column {
    const char *id;
    Lanes cpus; /* In the order of their numbers. */
    Lanes domains;
    bool is_whole_machine;
    bool is_narrowed; /* To some CPUs, by the query. */
    const Cgroup *cgroup;
    const Cgroup *parent;
} Column;

typedef LIST(Column) Columns;

/* `only` may be NULL for all CPUs. Returns 0 or -ENOMEM. */
int columns_make(Arena *arena, const Sampler *sampler, Rollup rollup, const CpuList *only, Columns *ret);
