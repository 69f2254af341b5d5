#include "daemon/store/retention.h"

#include "daemon/store/sample.h"

uint64_t tier_step_ns(Tier tier) {
    static const uint64_t steps_ns[TIER_COUNT] = {0, NS_PER_SECOND, NS_PER_MINUTE};
    return steps_ns[tier];
}

size_t tier_cell_size(Tier tier) {
    return tier == TIER_SAMPLES ? sizeof(Sample) : sizeof(Summary);
}

/* `cut` goes from 0 to 2. Up to 1 it takes from the minutes alone, down to an hour, since the last quarter of an hour
 * is what an incident needs. After that it takes from all tiers alike. */
static Retention shorten(const RetentionWish *wish, size_t cells, double cut) {
    Retention retention = {0};
    for (Tier tier = 0; tier < TIER_COUNT; tier++) {
        double keep = (double)wish->keep_ns[tier];
        if (tier == TIER_MINUTES && keep > NS_PER_HOUR)
            keep -= (keep - NS_PER_HOUR) * MIN(cut, 1);
        keep *= MIN(2 - cut, 1);

        /* A tier must hold its rows until they are merged into the next. */
        uint64_t step = MAX(tier_step_ns(tier), wish->shortest_interval_ns);
        uint64_t least = tier == TIER_MINUTES ? step : tier_step_ns(tier + 1) + settling_ns(wish->longest_interval_ns);
        size_t rows = (MAX((uint64_t)keep, least) + step - 1) / step;
        retention.keep_ns[tier] = rows * step;
        retention.rows[tier] = rows + 1;
        size_t width = tier == TIER_SAMPLES ? cells : cells + wish->range_cells;
        retention.bytes += retention.rows[tier] * tier_cell_size(tier) * width;
        retention.shortened |= retention.keep_ns[tier] < wish->keep_ns[tier];
    }
    return retention;
}

Retention retention_fit(const RetentionWish *wish, size_t cells) {
    Retention whole = shorten(wish, cells, 0);
    if (whole.bytes <= wish->memory_limit)
        return whole;

    double too_little = 0, enough = 2;
    for (int i = 0; i < 32; i++) {
        double cut = (too_little + enough) / 2;
        if (shorten(wish, cells, cut).bytes <= wish->memory_limit)
            enough = cut;
        else
            too_little = cut;
    }
    return shorten(wish, cells, enough);
}
