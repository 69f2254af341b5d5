#include "daemon/store/bursts.h"

#include "common/base/macros.h"
#include "daemon/store/sample.h"

#define USUAL_RATE_SECONDS 2.0

static void advance_window(Bursts *bursts, uint64_t now_ns) {
    const uint64_t slots = ELEMENTS(bursts->second_peaks);
    uint64_t second = now_ns / NS_PER_SECOND + slots; /* So that the first call clears every slot. */
    for (uint64_t stale = MAX(bursts->newest_second, second - slots) + 1; stale <= second; stale++)
        bursts->second_peaks[stale % slots] = -1;
    bursts->newest_second = second;
}

double bursts_observe(Bursts *bursts, uint64_t now_ns, double seconds, double scaled_rate, double counted_rate) {
    double coverage = scaled_rate > 0 ? MIN(counted_rate / scaled_rate, 1) : 1;
    double rate = credible_rate(counted_rate, coverage, bursts->usual_rate);
    bursts->usual_rate += (scaled_rate - bursts->usual_rate) * seconds / (seconds + USUAL_RATE_SECONDS);
    if (bursts->usual_rate < 1e-9)
        bursts->usual_rate = 0; /* Before it decays into slow denormal numbers. */

    advance_window(bursts, now_ns);
    float *slot = &bursts->second_peaks[bursts->newest_second % ELEMENTS(bursts->second_peaks)];
    *slot = MAX(*slot, (float)rate);

    uint64_t bound = 10;
    for (size_t i = 0; i < BURST_BUCKETS; i++, bound *= 10)
        bursts->cumulative[i] += rate <= (double)bound || i == BURST_BUCKETS - 1;
    bursts->sum += rate;
    bursts->has_histogram = true;
    return rate;
}

void bursts_refresh_peak(Bursts *bursts, uint64_t now_ns) {
    advance_window(bursts, now_ns);
    float peak = -1;
    for (size_t i = 0; i < ELEMENTS(bursts->second_peaks); i++)
        peak = MAX(peak, bursts->second_peaks[i]);
    bursts->peak = peak;
    bursts->has_peak = peak >= 0;
}
