#pragma once

/* What people call a cgroup. Every text here is valid UTF-8 without control characters, whatever the path held. */

#include "common/base/arena.h"

/* The last three are empty where the path does not tell. */
typedef struct CgroupNames {
    const char *path;
    const char *unit;
    const char *container;
    const char *pod;
} CgroupNames;

int cgroup_names_make(Arena *arena, const char *raw_path, CgroupNames *ret);
