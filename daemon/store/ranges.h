#pragma once

/* The low and the high of each ratio. A sample's ratio follows from its counts, but the lowest of ten does not follow
 * from their sums. So each ratio has a series of its own, with no event in its key and no rows of samples.
 *
 * Its merged rows use the cells of the other series:
 * - A Summary has the low as `mean.rate` and the high as `peak`. Without a range, all of it is zero.
 * - A Charge has the low as `count` and the high as `peak`, or NAN for both, and a coverage of 0, which no other has.
 *
 * They are kept for each CPU, for the machine and for cgroups, but not for ratios of uncore events. */

#include <math.h>

#include "common/events/formula.h"
#include "daemon/store/charges.h"
#include "daemon/store/measure.h"

typedef struct Store Store;

/* Zero is an empty one. */
typedef struct Range {
    float low, high;
    bool is_known;
} Range;

/* NAN adds nothing. */
static inline void range_add(Range *range, double low, double high) {
    if (isnan(low) || isnan(high))
        return;
    if (!range->is_known || low < range->low)
        range->low = (float)low;
    if (!range->is_known || high > range->high)
        range->high = (float)high;
    range->is_known = true;
}

static inline bool series_is_range(const Series *series) {
    return !series->key.event[0];
}

/* A metric that stays the same when all its events are scaled alike. */
typedef struct Ratio {
    const char *name;
    Scope scope;
    Formula formula;
    Series *range; /* Held. NULL for an uncore ratio. */
    /* The series that are fed. There are none until store_switch_series(), or if one is missing. */
    const Series *inputs[FORMULA_MAX_INPUTS];
    size_t input_count;
    float least_count; /* Scratch space for choosing the cgroups that get a range. */
} Ratio;

/* Zero is an empty list. */
typedef struct Ratios {
    Arena arena;
    LIST(Ratio) list;
} Ratios;

/* Finds those that are counted, and holds their series. After a failure too, call ratios_done(). */
int ratios_hold(Ratios *ratios, Store *store, const Measures *measures);
void ratios_done(Ratios *ratios);

/* The key of a metric's range. It changes with the formula and with what its events count. Returns 0 or -ENOMEM. */
int range_key(Arena *arena, const Measures *measures, const Measure *metric, SeriesKey *ret);

/* These two add rows to `ranges`, which are as wide as a row: first the machine, then `lane_count` lanes. */
void ranges_add_samples(Range *ranges, size_t lane_count, const Formula *formula, const Series *const *inputs,
                        RowRun run);
void ranges_add_merged(Range *ranges, size_t lane_count, const Series *range, RowRun run);

/* The same for one target. */
void range_add_target_samples(Range *range, const Store *store, uint32_t target, const Formula *formula,
                              const Series *const *inputs, RowRun run);
void range_add_target_merged(Range *range, const Store *store, uint32_t target, const Series *series, RowRun run);
