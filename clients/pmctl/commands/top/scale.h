#pragma once

#include "clients/pmctl/model/cell.h"

/* The value at the top of a chart. Steady values stay at 1/`headroom` of it, so that calm looks calm. */
typedef struct Scale {
    double highest, sum;
    size_t count;
} Scale;

void scale_add(Scale *scale, const FrameCell *cells, size_t count, bool peaks);
double scale_top(const Scale *scale, double headroom);
/* From 0 to `levels` - 1. */
int level_of(double value, double top, int levels);
