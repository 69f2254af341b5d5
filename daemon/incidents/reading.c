#include "daemon/incidents/reading.h"

#include <math.h>

#include "common/base/statistics.h"
#include "daemon/store/charging.h"

enum {
    USUAL_PARTS = 5
};

static const Reading UNMEASURED = {.value = NAN, .peak = NAN};

static Reading reading_of(const Tally *tally) {
    if (tally->seconds <= 0)
        return UNMEASURED;
    return (Reading){.value = tally_rate(tally),
                     .peak = tally_peak(tally),
                     .is_estimate =
                         is_estimate(tally->running_seconds / tally->seconds) || gap_loses_counts(tally->gap),
                     .lifetime = 1};
}

static Reading read_cpu(const Series *series, size_t lane, RowRun run) {
    Tally tally = {0};
    for (uint64_t number = run.first; lane < series->machine.lane_count && number < run.first + run.count; number++) {
        const void *row = ring_row(&series->machine.rows[run.tier], number);
        if (row && run.tier == TIER_SAMPLES)
            tally_add_samples(&tally, 1, &(const Sample *){(const Sample *)row + 1 + lane}, 1);
        else if (row)
            tally_add_summaries(&tally, 1, (const Summary *)row + 1 + lane);
    }
    return reading_of(&tally);
}

static Reading read_machine(const Reader *reader, const Series *series, RowRun run) {
    size_t lane_count = series->machine.lane_count;
    Tally *tallies = memset(reader->scratch, 0, row_width(lane_count) * sizeof(Tally));
    machine_counts_tally(&series->machine, run, tallies);

    Reading reading = {.lifetime = 1};
    for (const Tally *lane = tallies + 1; lane <= tallies + lane_count; lane++) {
        reading.is_estimate |= gap_loses_counts(lane->gap);
        if (lane->seconds <= 0)
            continue;
        reading.value += lane->count / lane->seconds;
        reading.is_estimate |= lane->running_seconds < ESTIMATE_BELOW_COVERAGE * lane->seconds;
        reading.lanes++;
    }
    if (reading.lanes == 0)
        return UNMEASURED;
    reading.peak = tallies[0].seconds > 0 ? MAX(tally_peak(&tallies[0]), reading.value) : reading.value;
    return reading;
}

/* A charge is mostly at the same index as in the row before. */
static const Charge *find_charge(const Charges *charges, uint64_t row, const Target *target, const Series *series,
                                 size_t *likely) {
    ChargeRow listed = charges_row(charges, row);
    const Charge *charge = *likely < listed.count ? &listed.items[*likely] : NULL;
    if (!charge || charge->target != target->number || charge->slot != series->target_slot)
        charge = charges_find(charges, row, target->number, series->target_slot);
    if (charge)
        *likely = (size_t)(charge - listed.items);
    return charge;
}

static Reading read_target(const Store *store, const Series *series, const Target *target, RowRun run) {
    Span span = timeline_run_span(&store->timeline, run);
    uint64_t lived_ns = spans_overlap_ns(&target->lives, span);
    Gap gap;
    /* A cgroup that appears when counting begins or resumes has not just started. */
    double watched_seconds = store_watched_seconds(store, lived_ns > 0 ? target : NULL, series, span, &gap);
    if (watched_seconds <= 0 || span.start_ns < target->dropped_until_ns[run.tier])
        return UNMEASURED;
    if (lived_ns == 0)
        return (Reading){0};

    ChargeSum sum = {.gap = gap};
    size_t likely = 0;
    for (uint64_t row = run.first; row < run.first + run.count; row++) {
        const Charge *charge = find_charge(&store->charges[run.tier], row, target, series, &likely);
        if (charge)
            charge_sum_add(&sum, charge, run.tier, span_seconds(timeline_kept_span(&store->timeline, run.tier, row)));
    }
    Tally tally = charge_sum_tally(&sum, watched_seconds);
    Reading reading = reading_of(&tally);
    reading.lifetime = (double)lived_ns / (double)span_ns(span);
    reading.value *= reading.lifetime;
    return reading;
}

static Reading read_series(const Reader *reader, const Series *series, Place place, RowRun run) {
    if (place.target)
        return read_target(reader->store, series, place.target, run);
    return place.is_cpu ? read_cpu(series, place.lane, run) : read_machine(reader, series, run);
}

Reading read_rows(const Reader *reader, const Subject *subject, Place place, RowRun run) {
    const Recipe *recipe = place.target ? &subject->of_cgroups : &subject->of_machine;
    if (recipe->input_count == 0 || run.count == 0)
        return UNMEASURED;
    Reading reading = read_series(reader, recipe->inputs[0], place, run);
    if (!recipe->formula)
        return reading;

    double rates[FORMULA_MAX_INPUTS] = {reading.value};
    for (size_t i = 1; i < recipe->input_count; i++) {
        Reading other = read_series(reader, recipe->inputs[i], place, run);
        bool is_alike = recipe->inputs[i]->key.scope == SCOPE_CPU && recipe->inputs[0]->key.scope == SCOPE_CPU;
        /* A ratio's parts must cover the same CPUs. */
        rates[i] = is_alike && other.lanes != reading.lanes ? NAN : other.value;
        reading.is_estimate |= other.is_estimate;
    }
    reading.value = formula_evaluate(recipe->formula, rates);
    reading.peak = NAN;
    return reading;
}

Usual read_usual(const Reader *reader, const Subject *subject, Place place, RowRun run) {
    double means[USUAL_PARTS], peaks[USUAL_PARTS], lowest = NAN, highest = NAN;
    for (size_t part = 0; part < USUAL_PARTS; part++) {
        size_t first = run.count * part / USUAL_PARTS, end = run.count * (part + 1) / USUAL_PARTS;
        Reading reading = read_rows(reader, subject, place, (RowRun){run.tier, run.first + first, end - first});
        means[part] = reading.value;
        peaks[part] = reading.peak;
        lowest = fmin(lowest, reading.value);
        highest = fmax(highest, reading.value);
    }
    return (Usual){median(means, USUAL_PARTS), median(peaks, USUAL_PARTS), highest - lowest};
}

RowRun rows_in(const Timeline *timeline, Tier tier, Span span) {
    uint64_t first = timeline_search(timeline, tier, span.start_ns), end = timeline_search(timeline, tier, span.end_ns);
    return (RowRun){tier, first, end > first ? end - first : 0};
}

RowRun seconds_around(const Timeline *timeline, Span span) {
    return rows_in(timeline, TIER_SECONDS, (Span){span.start_ns - NS_PER_SECOND / 2, span.end_ns + NS_PER_SECOND / 2});
}

RowRun rows_before(const Timeline *timeline, Tier tier, uint64_t end, size_t count) {
    uint64_t oldest = timeline->spans[tier].first;
    count = end > oldest ? MIN(count, end - oldest) : 0;
    return (RowRun){tier, end - count, count};
}
