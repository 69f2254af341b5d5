#pragma once

/* What keeps a short burst visible to a slow scraper: an event's machine-wide rate in each interval, as a recent
 * peak and as a histogram. */

#include <stdbool.h>
#include <stdint.h>

enum {
    PEAK_WINDOW_SECONDS = 60,
    RATE_BUCKETS = 12, /* Up to 10, 100, ... 1e11 a second, and the rest. */
};

typedef struct Peaks {
    double usual_rate;
    uint64_t newest_second;
    float of_second[PEAK_WINDOW_SECONDS + 1]; /* Negative for a second without a measurement. */

    bool has_histogram;
    uint64_t cumulative[RATE_BUCKETS];
    double sum;
} Peaks;

/* Records an interval, and returns the rate that it was taken to have. */
double peaks_observe(Peaks *peaks, uint64_t now_ns, double seconds, double scaled_rate, double counted_rate);
/* The highest rate of the last minute, or a negative number if nothing was measured in it. */
double peaks_highest(const Peaks *peaks, uint64_t now_ns);
