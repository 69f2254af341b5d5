#include "daemon/store/charges.h"

#include <assert.h>
#include <errno.h>
#include <math.h>

/* The weight of a count of 0: too small to matter beside any other, but enough for it to have a coverage. */
#define LEAST_WEIGHT 1e-12

/* Rounded up, or a row that was blind throughout could seem to have a moment in which nothing happened. */
void charge_set_blind(Charge *charge, double seconds, double row_seconds) {
    double share = row_seconds > 0 ? MIN(seconds / row_seconds, 1) : 0;
    charge->blind = (uint16_t)ceil(share * FULL_BLINDNESS);
}

void charge_set_coverage(Charge *charge, double coverage) {
    charge->coverage = (uint8_t)coverage_steps((Floats){coverage_narrow(coverage)})[0];
}

void charge_sum_add(ChargeSum *sum, const Charge *charge, Tier tier, double row_seconds) {
    double coverage = (double)charge->coverage / FULL_COVERAGE, weight = MAX(charge->count, LEAST_WEIGHT);
    sum->count += charge->count;
    sum->blind_seconds += row_seconds * (double)charge->blind / FULL_BLINDNESS;
    sum->weight += weight;
    sum->weighted_coverage += weight * coverage;
    sum->gap = gap_worse(sum->gap, (Gap)charge->gap);

    bool is_sample = tier == TIER_SAMPLES;
    double counted_rate = is_sample ? charge->count / row_seconds * coverage : charge->peak;
    if (counted_rate > sum->best_counted_rate && row_seconds > 0) {
        sum->best_counted_rate = counted_rate;
        sum->best_coverage = is_sample ? coverage : 1;
    }
}

static double coverage_of(const ChargeSum *sum) {
    return sum->weight > 0 ? sum->weighted_coverage / sum->weight : 1;
}

Tally charge_sum_tally(const ChargeSum *sum, double seconds) {
    /* What is left of a time that was blind throughout is an error of rounding. */
    double measured = sum->blind_seconds < seconds * (1 - 1e-9) ? seconds - sum->blind_seconds : 0;
    return (Tally){.count = sum->count,
                   .seconds = measured,
                   .running_seconds = measured * coverage_of(sum),
                   .best_counted_rate = sum->best_counted_rate,
                   .best_coverage = sum->best_coverage,
                   .gap = sum->gap};
}

static size_t row_start(const Charges *charges, uint64_t row) {
    const uint32_t *start = ring_row(&charges->starts, MAX(row, charges->starts.first));
    return start ? *start : charges->count;
}

ChargeRow charges_row(const Charges *charges, uint64_t row) {
    size_t start = row_start(charges, row), end = row_start(charges, row + 1);
    return start < end ? (ChargeRow){charges->items + start, end - start} : (ChargeRow){0};
}

size_t charges_from(const Charges *charges, uint64_t row) {
    return charges->count - row_start(charges, row);
}

static uint64_t sort_key(const Charge *charge) {
    return (uint64_t)charge->target << TARGET_SLOT_BITS | charge->slot;
}

static int compare_with_key(const void *key, const void *charge) {
    uint64_t sought = *(const uint64_t *)key, found = sort_key(charge);
    return (sought > found) - (sought < found);
}

Charge *charges_find(const Charges *charges, uint64_t row, uint32_t target, size_t slot) {
    ChargeRow listed = charges_row(charges, row);
    uint64_t key = (uint64_t)target << TARGET_SLOT_BITS | slot;
    return listed.count > 0 ? bsearch(&key, listed.items, listed.count, sizeof(Charge), compare_with_key) : NULL;
}

void charges_begin_row(Charges *charges, uint64_t row) {
    if (ring_count(&charges->starts) == 0)
        ring_skip_to(&charges->starts, row);
    assert(row == charges->starts.next);
    *(uint32_t *)ring_push(&charges->starts) = (uint32_t)charges->count;
}

void charges_append(Charges *charges, Charge charge) {
    assert(charges->count < charges->capacity);
    charges->items[charges->count++] = charge;
}

void charges_compact(Charges *charges, const Targets *targets, const Timeline *timeline, Tier tier) {
    size_t kept = 0;
    for (uint64_t row = charges->starts.first; row < charges->starts.next; row++) {
        ChargeRow listed = charges_row(charges, row);
        const Span *span = timeline_span(timeline, tier, row);
        *(uint32_t *)ring_kept_row(&charges->starts, row) = (uint32_t)kept;
        for (size_t i = 0; span && i < listed.count; i++) {
            const Target *target = targets->by_number[listed.items[i].target];
            if (target && span->start_ns >= target->dropped_until_ns[tier])
                charges->items[kept++] = listed.items[i];
        }
    }
    charges->count = kept;
}

int charges_set_capacity(Charges *charges, size_t capacity) {
    capacity = MAX(capacity, charges->count);
    if (capacity == charges->capacity)
        return 0;
    Charge *items = capacity <= UINT32_MAX ? reallocarray(charges->items, MAX(capacity, 1), sizeof(Charge)) : NULL;
    if (!items)
        return -ENOMEM;
    charges->items = items;
    charges->capacity = capacity;
    return 0;
}

void charges_done(Charges *charges) {
    free(charges->items);
    ring_done(&charges->starts);
    *charges = (Charges){0};
}

/* The first of the charges that are left in the rows, or NULL. */
static const Charge *lowest_charge(const ChargeRow *rows, size_t count) {
    const Charge *lowest = NULL;
    for (size_t i = 0; i < count; i++)
        if (rows[i].count > 0 && (!lowest || sort_key(rows[i].items) < sort_key(lowest)))
            lowest = rows[i].items;
    return lowest;
}

static Charge merged_charge(const Charge *first, const ChargeSum *sum, double seconds) {
    Charge charge = *first;
    charge.gap = gap_once_final(sum->gap) & SAMPLE_GAP_MASK;
    charge.count = (float)sum->count;
    charge.peak = (float)credible_rate(sum->best_counted_rate, sum->best_coverage, sum->count / seconds);
    charge_set_blind(&charge, sum->blind_seconds, seconds);
    charge_set_coverage(&charge, coverage_of(sum));
    return charge;
}

static void widen_range(Charge *range, const Charge *other) {
    range->count = fminf(range->count, other->count);
    range->peak = fmaxf(range->peak, other->peak);
}

size_t charges_merge(const Charges *charges, const Timeline *timeline, RowRun run, Charges *merged) {
    ChargeRow rows[MAX_ROWS_PER_MERGE];
    double seconds[MAX_ROWS_PER_MERGE], all_seconds = span_seconds(timeline_run_span(timeline, run));
    assert(run.count <= MAX_ROWS_PER_MERGE);
    for (size_t i = 0; i < run.count; i++) {
        rows[i] = charges_row(charges, run.first + i);
        seconds[i] = span_seconds(timeline_run_span(timeline, (RowRun){run.tier, run.first + i, 1}));
    }

    size_t made = 0;
    for (const Charge *lowest; (lowest = lowest_charge(rows, run.count)); made++) {
        ChargeSum sum = {0};
        Charge range = *lowest;
        for (size_t i = 0; i < run.count; i++) {
            if (rows[i].count == 0 || sort_key(rows[i].items) != sort_key(lowest))
                continue;
            if (merged && charge_is_range(lowest))
                widen_range(&range, rows[i].items);
            else if (merged)
                charge_sum_add(&sum, rows[i].items, run.tier, seconds[i]);
            rows[i].items++;
            rows[i].count--;
        }
        if (merged)
            charges_append(merged, charge_is_range(lowest) ? range : merged_charge(lowest, &sum, all_seconds));
    }
    return made;
}
