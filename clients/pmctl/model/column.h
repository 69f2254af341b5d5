#pragma once

#include <jansson.h>
#include <string.h>

#include "common/base/arena.h"
#include "common/linux/cpu-list.h"
#include "common/protocol/terms.h"

/* A CPU, a core, a cgroup and so on. Its strings belong to `source`, and all but `id` may be NULL. */
typedef struct FrameColumn {
    json_t *source;
    const char *id;
    const char *cpus;
    const char *unit;
    const char *container;
    const char *parent;
    const char *title;
    const char *service; /* The title or path of a process's cgroup. */
} FrameColumn;

FrameColumn column_of(json_t *source);
/* Adds the CPUs that it stands for. */
void column_add_cpus(const FrameColumn *column, CpuList *cpus);
/* Its id; for a cgroup, what people call it. NULL when memory runs out. */
const char *column_title(const FrameColumn *column, Arena *arena);
/* Whether any of its names has `word` in it, in any letter case. */
bool column_mentions(const FrameColumn *column, const char *word);

static inline bool column_is_other(const FrameColumn *column) {
    return strcmp(column->id, OTHER_ID) == 0;
}
