#include "daemon/store/peaks.h"

#include "common/base/macros.h"
#include "daemon/store/sample.h"

#define USUAL_RATE_SECONDS 2.0

static void advance_window(Peaks *peaks, uint64_t now_ns) {
    const uint64_t slots = ELEMENTS(peaks->of_second);
    uint64_t second = now_ns / NS_PER_SECOND;
    for (uint64_t stale = MAX(peaks->newest_second, second - slots) + 1; stale <= second; stale++)
        peaks->of_second[stale % slots] = -1;
    peaks->newest_second = second;
}

double peaks_observe(Peaks *peaks, uint64_t now_ns, double seconds, double scaled_rate, double counted_rate) {
    double coverage = scaled_rate > 0 ? MIN(counted_rate / scaled_rate, 1) : 1;
    double rate = credible_rate(counted_rate, coverage, peaks->usual_rate);
    peaks->usual_rate += (scaled_rate - peaks->usual_rate) * seconds / (seconds + USUAL_RATE_SECONDS);
    if (peaks->usual_rate < 1e-9)
        peaks->usual_rate = 0; /* Before it decays into slow denormal numbers. */

    advance_window(peaks, now_ns);
    float *slot = &peaks->of_second[peaks->newest_second % ELEMENTS(peaks->of_second)];
    *slot = MAX(*slot, (float)rate);

    uint64_t bound = 10;
    for (size_t i = 0; i < RATE_BUCKETS; i++, bound *= 10)
        if (rate <= (double)bound || i == RATE_BUCKETS - 1)
            peaks->cumulative[i]++;
    peaks->sum += rate;
    peaks->has_histogram = true;
    return rate;
}

double peaks_highest(const Peaks *peaks, uint64_t now_ns) {
    const uint64_t slots = ELEMENTS(peaks->of_second);
    float highest = -1;
    for (uint64_t second = now_ns / NS_PER_SECOND + 1 - slots; second <= peaks->newest_second; second++)
        highest = MAX(highest, peaks->of_second[second % slots]);
    return highest;
}
