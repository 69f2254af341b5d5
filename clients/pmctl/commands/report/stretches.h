#pragma once

/* A page has room for few steps. This spends them where a reader will zoom in. */

#include <stdint.h>

#include "common/base/arena.h"

typedef struct Stretch {
    int64_t start_us, end_us;
    int64_t step_us;
} Stretch;

typedef LIST(Stretch) StretchList;

/* Cuts `range` into stretches that follow each other and have about `most_steps` steps in all. They are finest at the
 * start and the end of each of `foci`, the most important of which come first. The step of `range` and of a focus is
 * the finest that is of use there. Returns 0 or -ENOMEM. */
int stretches_plan(Stretch range, const StretchList *foci, size_t most_steps, Arena *arena, StretchList *ret);
