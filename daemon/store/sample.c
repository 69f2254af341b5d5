#include "daemon/store/sample.h"

#include "common/base/macros.h"

/* Down four columns at once, with their sums in registers. Floats are enough for so few rows. */
__attribute__((always_inline)) static inline void add_columns(Tally *tallies, size_t first, size_t width,
                                                              const Sample *const *rows, size_t row_count) {
    Floats count = {0}, seconds = {0}, missed_steps = {0}, best = {0}, best_steps = {0};
    Ints gap = {0};
    for (size_t row = 0; row < row_count; row++) {
        Sample samples[QUAD] = {0};
        memcpy(samples, rows[row] + first, width * sizeof(Sample));
        Floats rate = QUAD_OF(Floats, samples, rate);
        Bits packed = QUAD_OF(Bits, samples, packed);
        Floats own_seconds = samples_seconds(packed);
        Floats steps =
            __builtin_convertvector((Ints)(packed & SAMPLE_COVERAGE_MASK), Floats) / (float)SAMPLE_COVERAGE_UNIT;
        count += rate * own_seconds;
        seconds += own_seconds;
        missed_steps += own_seconds * ((float)FULL_COVERAGE - steps);
        Ints is_best = rate * steps > best;
        Ints own_gap = ints_choose((Ints)packed == 0, (Ints){0} + GAP_ABSENT, (Ints)(packed & SAMPLE_GAP_MASK));
        best = floats_choose(is_best, rate * steps, best);
        best_steps = floats_choose(is_best, steps, best_steps);
        gap = ints_choose(own_gap > gap, own_gap, gap);
    }

    for (size_t i = 0; i < width; i++) {
        Tally *tally = &tallies[first + i];
        tally->count += count[i];
        tally->seconds += seconds[i];
        tally->running_seconds += seconds[i] - missed_steps[i] * (1.0 / FULL_COVERAGE);
        tally->gap = gap_worse(tally->gap, (Gap)gap[i]);
        if (best[i] * (1.0 / FULL_COVERAGE) > tally->best_counted_rate) {
            tally->best_counted_rate = best[i] * (1.0 / FULL_COVERAGE);
            tally->best_coverage = best_steps[i] * (1.0 / FULL_COVERAGE);
        }
    }
}

void tally_add_samples(Tally *tallies, size_t width, const Sample *const *rows, size_t row_count) {
    size_t first = 0;
    for (; first + QUAD <= width; first += QUAD)
        add_columns(tallies, first, QUAD, rows, row_count);
    for (; first < width; first++)
        add_columns(tallies, first, 1, rows, row_count);
}

void tally_add_summaries(Tally *tallies, size_t width, const Summary *summaries) {
    for (size_t i = 0; i < width; i++) {
        Tally *tally = &tallies[i];
        Sample mean = summaries[i].mean;
        double seconds = sample_seconds(mean);
        tally->count += mean.rate * seconds;
        tally->seconds += seconds;
        tally->running_seconds += seconds * sample_coverage(mean);
        tally->gap = gap_worse(tally->gap, sample_gap_reason(mean));
        if (summaries[i].peak > tally->best_counted_rate) {
            tally->best_counted_rate = summaries[i].peak;
            tally->best_coverage = 1;
        }
    }
}

void tally_merge(Tally *tally, const Tally *other) {
    tally->count += other->count;
    tally->seconds += other->seconds;
    tally->running_seconds += other->running_seconds;
    tally->gap = gap_worse(tally->gap, other->gap);
    if (other->best_counted_rate > tally->best_counted_rate) {
        tally->best_counted_rate = other->best_counted_rate;
        tally->best_coverage = other->best_coverage;
    }
}

double tally_rate(const Tally *tally) {
    return tally->count / tally->seconds;
}

double tally_peak(const Tally *tally) {
    double mean = tally_rate(tally);
    return MAX(mean, credible_rate(tally->best_counted_rate, tally->best_coverage, mean));
}

Summary tally_summary(const Tally *tally) {
    Gap gap = gap_once_final(tally->gap);
    if (tally->seconds <= 0)
        return (Summary){sample_gap(gap), 0};
    return (Summary){sample_make(tally_rate(tally), tally->seconds, tally->running_seconds / tally->seconds, gap),
                     (float)tally_peak(tally)};
}
