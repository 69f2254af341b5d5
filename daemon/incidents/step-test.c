#include "daemon/incidents/step-test.h"

#include <assert.h>
#include <math.h>
#include <string.h>

#include "common/base/macros.h"
#include "common/base/statistics.h"

/* How many times the noise a jump must be, when nothing else points at its time. */
static const double MARGIN = 2.5;

/* NAN unless most of them were measured. */
static double level_of(const double *blocks, size_t count) {
    double copy[STEP_MOST_BLOCKS];
    size_t measured = 0;
    for (size_t i = 0; i < count; i++)
        if (!isnan(blocks[i]))
            copy[measured++] = blocks[i];
    return 2 * measured > count ? median(copy, measured) : NAN;
}

/* The usual difference between neighbours. */
static double scatter_of(const double *blocks, size_t count) {
    double differences[STEP_MOST_BLOCKS];
    for (size_t i = 1; i < count; i++)
        differences[i - 1] = fabs(blocks[i] - blocks[i - 1]);
    return count > 1 ? median(differences, count - 1) : NAN;
}

static double largest_jump(const double *blocks, size_t count) {
    double levels[STEP_MOST_BLOCKS], largest = 0;
    for (size_t i = 0; i + STEP_SIDE <= count; i++) {
        levels[i] = level_of(blocks + i, STEP_SIDE);
        if (i >= STEP_SIDE)
            largest = fmax(largest, fabs(levels[i] - levels[i - STEP_SIDE]));
    }
    return largest;
}

bool step_measure(const double *blocks, size_t count, size_t first, Step *ret) {
    assert(count <= STEP_MOST_BLOCKS);
    if (first < STEP_SIDE || first >= count)
        return false;
    size_t after_count = MIN(count - first, STEP_SIDE);
    Step step = {
        .first = first,
        .before = level_of(blocks + first - STEP_SIDE, STEP_SIDE),
        .after = level_of(blocks + first, after_count),
    };
    if (isnan(step.before) || isnan(step.after))
        return false;

    /* The last block before it may hold its beginning. A short past has had few chances to jump, so its scatter sets
     * a floor. The scatter afterwards counts too, as multiplexing may have just begun; but a higher level may scatter
     * more in proportion. */
    double past_scatter = scatter_of(blocks, first), new_scatter = scatter_of(blocks + first, after_count);
    if (step.after > step.before)
        new_scatter *= step.before / step.after;
    double scatter_weight = first < 4 * STEP_SIDE ? 2 : 1.25;
    step.noise = fmax(largest_jump(blocks, first - 1), fmax(scatter_weight * past_scatter, new_scatter));
    *ret = step;
    return true;
}

static bool differs_by(double before, double after, double factor) {
    return fmax(before, after) > factor * fmin(before, after);
}

bool step_stands_out(const Step *step, double factor, double margin) {
    return differs_by(step->before, step->after, factor) && fabs(step->after - step->before) > margin * step->noise;
}

/* The block from which on the values are nearer to `new_level` than to `old_level`. */
static size_t find_split(const double *blocks, size_t count, double old_level, double new_level) {
    size_t split = count;
    double votes = 0, most_votes = 0;
    for (size_t i = count; i-- > count - 2 * STEP_SIDE;) {
        double progress = (blocks[i] - old_level) / (new_level - old_level);
        votes += fmin(fmax(progress, 0), 1) - 0.5;
        if (votes > most_votes) {
            most_votes = votes;
            split = i;
        }
    }
    return split;
}

bool step_is_possible(const double latest[STEP_FEWEST_BLOCKS], double factor) {
    /* What differs on the two sides of a gap may have changed at any time in it. */
    for (size_t i = 0; i < STEP_FEWEST_BLOCKS; i++)
        if (isnan(latest[i]))
            return false;
    double old_level = level_of(latest, STEP_SIDE), new_level = level_of(latest + 2 * STEP_SIDE, STEP_SIDE);
    return differs_by(old_level, new_level, sqrt(factor)) &&
           fabs(new_level - old_level) > MARGIN * scatter_of(latest, STEP_FEWEST_BLOCKS);
}

bool step_find(const double *blocks, size_t count, double factor, Step *ret) {
    if (count < STEP_FEWEST_BLOCKS || !step_is_possible(blocks + count - STEP_FEWEST_BLOCKS, factor))
        return false;
    double old_level = level_of(blocks + count - STEP_FEWEST_BLOCKS, STEP_SIDE);
    double new_level = level_of(blocks + count - STEP_SIDE, STEP_SIDE);
    Step step;
    size_t first = find_split(blocks, count, old_level, new_level);
    if (count - first < STEP_SIDE || !step_measure(blocks, count, first, &step) ||
        !step_stands_out(&step, factor, MARGIN))
        return false;

    /* It must still be there, and be no return to the usual level after a short excursion. */
    double jump = step.after - step.before, usual = level_of(blocks, first);
    if ((level_of(blocks + count - 3, 3) - step.before) / jump < 0.5 || (step.after - usual) / jump < 0.5)
        return false;
    *ret = step;
    return true;
}
