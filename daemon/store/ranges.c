#include "daemon/store/ranges.h"

#include <assert.h>

#include "daemon/store/store-private.h"

/* A cgroup gets a range for a second in which it has this share of the highest cgroup's count, in the formula's last
 * event. Most cgroups do next to nothing, and their ranges would be noise that takes the room of others' history. */
#define LEAST_SHARE 0.01F

void ranges_add_merged(Range *ranges, size_t lane_count, const Series *range, RowRun run) {
    size_t width = row_width(MIN(lane_count, range->machine.lane_count));
    for (uint64_t number = run.first; number < run.first + run.count; number++) {
        const Summary *row = ring_row(&range->machine.rows[run.tier], number);
        for (size_t cell = 0; row && cell < width; cell++)
            if (row[cell].mean.packed != 0)
                range_add(&ranges[cell], row[cell].mean.rate, row[cell].peak);
    }
}

/* A target's charges are next to each other. */
static ChargeRow charges_of_target(ChargeRow row, uint32_t target) {
    size_t low = 0, high = row.count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (row.items[middle].target < target)
            low = middle + 1;
        else
            high = middle;
    }
    for (high = low; high < row.count && row.items[high].target == target;)
        high++;
    return high > low ? (ChargeRow){row.items + low, high - low} : (ChargeRow){0};
}

static const Charge *charge_in(ChargeRow own, const Series *series) {
    for (size_t i = 0; i < own.count; i++)
        if (own.items[i].slot == series->target_slot)
            return &own.items[i];
    return NULL;
}

/* The counts serve as rates, since a ratio does not depend on the row's length. */
static double ratio_of_sample(ChargeRow own, const Formula *formula, const Series *const *inputs) {
    double counts[FORMULA_MAX_INPUTS];
    for (size_t i = 0; i < formula->inputs.count; i++) {
        const Charge *charge = charge_in(own, inputs[i]);
        counts[i] = !charge ? 0 : charge->blind == FULL_BLINDNESS ? NAN : charge->count;
    }
    return formula_evaluate(formula, counts);
}

void range_add_target_samples(Range *range, const Store *store, uint32_t target, const Formula *formula,
                              const Series *const *inputs, RowRun run) {
    for (uint64_t row = run.first; row < run.first + run.count; row++) {
        ChargeRow own = charges_of_target(charges_row(&store->charges[TIER_SAMPLES], row), target);
        double value = own.count > 0 ? ratio_of_sample(own, formula, inputs) : NAN;
        range_add(range, value, value);
    }
}

void range_add_target_merged(Range *range, const Store *store, uint32_t target, const Series *series, RowRun run) {
    for (uint64_t row = run.first; row < run.first + run.count; row++) {
        const Charge *charge = charges_find(&store->charges[run.tier], row, target, series->target_slot);
        if (charge)
            range_add(range, charge->count, charge->peak);
    }
}

static const Ratio *ratio_of(const Store *store, const Series *range) {
    for (size_t i = 0; i < store->ratios.list.count; i++)
        if (store->ratios.list.items[i].range == range && store->ratios.list.items[i].input_count > 0)
            return &store->ratios.list.items[i];
    return NULL;
}

void ranges_merge_machine(Store *store, Series *range, RowRun run) {
    _Static_assert(sizeof(Range) <= sizeof(Tally), "the scratch space serves for both");
    size_t lane_count = range->machine.lane_count;
    Range *ranges = memset(store->scratch, 0, row_width(lane_count) * sizeof(Range));
    const Ratio *ratio = ratio_of(store, range);
    if (run.tier != TIER_SAMPLES)
        ranges_add_merged(ranges, lane_count, range, run);
    else if (ratio)
        ranges_add_samples(ranges, lane_count, &ratio->formula, ratio->inputs, run);

    Summary *row = machine_counts_push_row(&range->machine, &store->timeline, run.tier + 1);
    const Sample known = sample_make(0, span_seconds(timeline_run_span(&store->timeline, run)), 1, GAP_NONE);
    for (size_t cell = 0; cell < row_width(lane_count); cell++)
        row[cell] =
            ranges[cell].is_known ? (Summary){{ranges[cell].low, known.packed}, ranges[cell].high} : (Summary){0};
}

static bool is_for_cgroups(const Ratio *ratio) {
    return ratio->scope == SCOPE_CGROUP && ratio->input_count > 0;
}

/* Whether this charge of a new row of seconds earns its target a range. */
static bool earns_range(const Store *store, const Charge *charge, const Ratio *ratio) {
    return charge->slot == ratio->inputs[ratio->input_count - 1]->target_slot && charge->count > ratio->least_count &&
           store->targets.by_number[charge->target]->name->kind == TARGET_KIND_CGROUP;
}

static size_t count_ranges(Store *store, ChargeRow row) {
    size_t count = 0;
    for (size_t k = 0; k < store->ratios.list.count; k++) {
        Ratio *ratio = &store->ratios.list.items[k];
        if (!is_for_cgroups(ratio))
            continue;
        ratio->least_count = 0;
        for (size_t i = 0; i < row.count; i++)
            if (earns_range(store, &row.items[i], ratio))
                ratio->least_count = MAX(ratio->least_count, LEAST_SHARE * row.items[i].count);
        for (size_t i = 0; i < row.count; i++)
            count += earns_range(store, &row.items[i], ratio);
    }
    return count;
}

/* Puts it into its place among the `count` charges of one target, which have room before them. */
static void insert_before(Charge *first, size_t count, Charge charge) {
    Charge *at = first - 1;
    for (; at + 1 < first + count && at[1].slot < charge.slot; at++)
        at[0] = at[1];
    *at = charge;
}

/* Adds the ranges of one target before its charges, and returns how many. */
static size_t add_ranges(const Store *store, ChargeRow own, RowRun samples) {
    size_t added = 0;
    for (const Ratio *ratio = store->ratios.list.items; ratio < store->ratios.list.items + store->ratios.list.count;
         ratio++) {
        const Charge *last = is_for_cgroups(ratio) ? charge_in(own, ratio->inputs[ratio->input_count - 1]) : NULL;
        if (!last || !earns_range(store, last, ratio))
            continue;
        Range range = {0};
        range_add_target_samples(&range, store, last->target, &ratio->formula, ratio->inputs, samples);
        Charge charge = {.target = last->target,
                         .slot = ratio->range->target_slot & ((1U << TARGET_SLOT_BITS) - 1),
                         .count = range.is_known ? range.low : NAN,
                         .peak = range.is_known ? range.high : NAN};
        insert_before(own.items, own.count, charge);
        own = (ChargeRow){own.items - 1, own.count + 1};
        added++;
    }
    return added;
}

/* The row grows at its end, so each target's charges move up from the last to the first, and leave room before them. */
void ranges_merge_cgroups(Store *store, RowRun samples) {
    Charges *charges = &store->charges[TIER_SECONDS];
    uint64_t number = store->timeline.spans[TIER_SECONDS].next - 1;
    size_t room = count_ranges(store, charges_row(charges, number));
    if (room == 0 || !budget_make_room_for_charges(store, TIER_SECONDS, room))
        return;
    ChargeRow row = charges_row(charges, number);
    room = count_ranges(store, row);
    charges->count += room;
    while (room > 0) {
        ChargeRow own = charges_of_target(row, row.items[row.count - 1].target);
        assert(own.items);
        row.count -= own.count;
        own.items = memmove(own.items + room, own.items, own.count * sizeof(Charge));
        room -= add_ranges(store, own, samples);
    }
}
