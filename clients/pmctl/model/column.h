#pragma once

#include <jansson.h>

#include "common/base/arena.h"
#include "common/linux/cpu-list.h"

/* A CPU, a core, a cgroup and so on. Its strings belong to `source`, and all but `id` may be NULL. */
typedef struct FrameColumn {
    json_t *source;
    const char *id;
    const char *cpus;
    const char *unit;
    const char *container;
    const char *parent;
} FrameColumn;

FrameColumn column_of(json_t *source);
/* Adds the CPUs that it stands for. */
void column_add_cpus(const FrameColumn *column, CpuList *cpus);
/* Its id; for a cgroup, the container or unit that it is, where there is one. NULL when memory runs out. */
const char *column_title(const FrameColumn *column, Arena *arena);
