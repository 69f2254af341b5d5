#pragma once

/* What keeps a short burst visible to a slow scraper: an event's machine-wide rate in each interval, as a recent
 * peak and as a histogram. */

#include <stdbool.h>
#include <stdint.h>

enum {
    BURST_WINDOW_SECONDS = 60,
    BURST_BUCKETS = 12, /* Up to 10, 100, ... 1e11 a second, and the rest. */
};

typedef struct Bursts {
    double usual_rate;
    uint64_t newest_second;
    float second_peaks[BURST_WINDOW_SECONDS + 1]; /* Negative for a second without a measurement. */

    bool has_peak;
    double peak;

    bool has_histogram;
    uint64_t cumulative[BURST_BUCKETS];
    double sum;
} Bursts;

/* Records an interval, and returns the rate that it was taken to have. */
double bursts_observe(Bursts *bursts, uint64_t now_ns, double seconds, double scaled_rate, double counted_rate);
/* Brings `peak` and `has_peak` up to date. */
void bursts_refresh_peak(Bursts *bursts, uint64_t now_ns);
