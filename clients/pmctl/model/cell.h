#pragma once

/* One value with what is known about its quality. */

#include <math.h>

#include "clients/pmctl/model/daemon-status.h"
#include "clients/pmctl/text/number.h"
#include "common/protocol/rules.h"

typedef struct FrameCell {
    double value;    /* NAN for none. Without a gap, that is a formula with no result. */
    double peak;     /* NAN for none. */
    float low, high; /* Of a ratio, or NAN. */
    float coverage;  /* Of the time in which the column existed. */
    float lifetime;  /* The share of the time in which it existed. The value holds for that. */
    Gap gap;         /* Beside a value, it says that a part is missing. */
} FrameCell;

#define CELL_ABSENT ((FrameCell){.value = NAN, .peak = NAN, .low = NAN, .high = NAN, .gap = GAP_ABSENT})

static inline bool cell_is_absent(const FrameCell *cell) {
    return isnan(cell->value) && cell->gap == GAP_ABSENT;
}

/* Something should have been measured and was not. */
static inline bool cell_is_gap(const FrameCell *cell) {
    return isnan(cell->value) && cell->gap > GAP_ABSENT;
}

static inline bool cell_is_partial(const FrameCell *cell) {
    return !isnan(cell->value) && cell->gap > GAP_ABSENT && !gap_is_halt(cell->gap);
}

static inline bool cell_is_estimate(const FrameCell *cell) {
    return !isnan(cell->value) && (is_estimate(cell->coverage) || cell_is_partial(cell));
}

/* With `peak`, the peak where there is one. */
static inline double cell_height(const FrameCell *cell, bool peak) {
    return peak && !isnan(cell->peak) ? cell->peak : cell->value;
}

/* "12.3k", "~12.3k" for an estimate, the reason for a gap, or "-". At most CELL_WIDTH columns when not negative. */
Quantity format_cell(const FrameCell *cell, const SeriesInfo *series, bool peak);
/* Another of its values, marked as an estimate if the cell is one. */
Quantity format_beside(const FrameCell *cell, const SeriesInfo *series, double value);
/* Its peak, or "-". */
Quantity format_peak(const FrameCell *cell, const SeriesInfo *series);

enum {
    CELL_WIDTH = 7
};

/* The lowest coverage among `count` cells that were to be measured, or NAN. */
double lowest_coverage(const FrameCell *cells, size_t count);
bool cells_are_absent(const FrameCell *cells, size_t count);
