#include "daemon/store/sample.h"

#include "common/macros.h"

static inline void tally_add(Tally *tally, Sample sample, double counted_rate, double peak_coverage) {
    double seconds = sample_seconds(sample);
    tally->count += sample.rate * seconds;
    tally->seconds += seconds;
    tally->running_seconds += seconds * sample_coverage(sample);
    tally->gap = MAX(tally->gap, sample_gap_reason(sample));
    if (counted_rate > tally->best_counted_rate) {
        tally->best_counted_rate = counted_rate;
        tally->best_coverage = peak_coverage;
    }
}

void tally_add_samples(Tally *tallies, const Sample *samples, size_t count) {
    for (size_t i = 0; i < count; i++) {
        double coverage = sample_coverage(samples[i]);
        tally_add(&tallies[i], samples[i], samples[i].rate * coverage, coverage);
    }
}

void tally_add_summaries(Tally *tallies, const Summary *summaries, size_t count) {
    for (size_t i = 0; i < count; i++)
        tally_add(&tallies[i], summaries[i].mean, summaries[i].peak, 1);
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
