#pragma once

/* Whether a series has just stepped. It is given as the means of consecutive blocks of time, oldest first, with NAN
 * where a block was not measured. Nothing here allocates.
 *
 * The measure is the jump: the median of STEP_SIDE blocks, less that of the STEP_SIDE before them. Medians pass over
 * bursts. A jump is a step only if it is far larger than every jump in the series' past, so noise, drift and periodic
 * load each set their own bar. */

#include <stdbool.h>
#include <stddef.h>

enum {
    STEP_SIDE = 6,
    STEP_FEWEST_BLOCKS = 3 * STEP_SIDE,
    STEP_MOST_BLOCKS = 128,
};

typedef struct Step {
    size_t first; /* The first block at the new level. */
    double before, after;
    double noise; /* The largest jump that chance explains. */
} Step;

/* Looks for a step that began STEP_SIDE to 2 * STEP_SIDE blocks ago, by at least `factor` up or down. */
bool step_find(const double *blocks, size_t count, double factor, Step *ret);

/* Whether step_find() could find one, by the last STEP_FEWEST_BLOCKS alone. */
bool step_is_possible(const double latest[STEP_FEWEST_BLOCKS], double factor);

/* Measures the jump at a block that another series has stepped at. False if too little was measured on either side. */
bool step_measure(const double *blocks, size_t count, size_t first, Step *ret);

/* Whether it is over `margin` times the noise, and by at least `factor` up or down. */
bool step_stands_out(const Step *step, double factor, double margin);
