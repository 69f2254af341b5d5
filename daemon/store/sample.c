#include "daemon/store/sample.h"

#include "common/macros.h"

/* Down each column, so that its sums stay in registers. Floats are enough for so few rows. */
void tally_add_samples(Tally *tallies, size_t width, const Sample *const *rows, size_t row_count) {
    for (size_t i = 0; i < width; i++) {
        Tally *tally = &tallies[i];
        float count = 0, seconds = 0, missed_steps = 0;
        /* Floats that are not negative compare as their bits do, so one maximum finds the rate and its coverage. */
        uint64_t best = 0;
        Gap gap = tally->gap;
        for (size_t row = 0; row < row_count; row++) {
            Sample sample = rows[row][i];
            uint32_t steps = sample_coverage_steps(sample), bits;
            float own_seconds = (float)sample_seconds(sample), counted = MAX(sample.rate * (float)steps, 0);
            count += sample.rate * own_seconds;
            seconds += own_seconds;
            missed_steps += own_seconds * (float)(FULL_COVERAGE - steps);
            memcpy(&bits, &counted, sizeof(bits));
            best = MAX(best, (uint64_t)bits << 8 | steps);
            gap = MAX(gap, sample_gap_reason(sample));
        }

        float best_counted;
        memcpy(&best_counted, &(uint32_t){(uint32_t)(best >> 8)}, sizeof(best_counted));
        tally->count += count;
        tally->seconds += seconds;
        tally->running_seconds += seconds - missed_steps * (1.0 / FULL_COVERAGE);
        tally->gap = gap;
        if (best_counted * (1.0 / FULL_COVERAGE) > tally->best_counted_rate) {
            tally->best_counted_rate = best_counted * (1.0 / FULL_COVERAGE);
            tally->best_coverage = (double)(best & 0xff) * (1.0 / FULL_COVERAGE);
        }
    }
}

void tally_add_summaries(Tally *tallies, size_t width, const Summary *summaries) {
    for (size_t i = 0; i < width; i++) {
        Tally *tally = &tallies[i];
        Sample mean = summaries[i].mean;
        double seconds = sample_seconds(mean);
        tally->count += mean.rate * seconds;
        tally->seconds += seconds;
        tally->running_seconds += seconds * sample_coverage(mean);
        tally->gap = MAX(tally->gap, sample_gap_reason(mean));
        if (summaries[i].peak > tally->best_counted_rate) {
            tally->best_counted_rate = summaries[i].peak;
            tally->best_coverage = 1;
        }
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
    /* A summary is final, so the estimate that a pending stretch waited for will not come. */
    Gap gap = tally->gap == GAP_PENDING ? GAP_STARVED : tally->gap;
    if (tally->seconds <= 0)
        return (Summary){sample_gap(gap), 0};
    return (Summary){sample_make(tally_rate(tally), tally->seconds, tally->running_seconds / tally->seconds, gap),
                     (float)tally_peak(tally)};
}
