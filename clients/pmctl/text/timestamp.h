#pragma once

/* Times are microseconds since the Unix epoch, by the daemon's clock. */

#include "common/base/quantity.h"

#define US_PER_MS INT64_C(1000)
#define US_PER_SECOND INT64_C(1000000)
#define US_PER_MINUTE (60 * US_PER_SECOND)
#define US_PER_HOUR (60 * US_PER_MINUTE)

/* 2026-01-31T14:05:09.250Z */
Quantity format_rfc3339(int64_t time_us);
/* Local time, with milliseconds if `resolution_us` is no whole number of seconds: 14:05:09, 14:05:09.250. */
Quantity format_clock(int64_t time_us, int64_t resolution_us);
/* Local time in a format of strftime(). */
Quantity format_local(int64_t time_us, const char *format) __attribute__((format(strftime, 2, 0)));
Quantity format_span(int64_t duration_us);

/* "10m" ago, the latest "14:05" or "14:05:09", "2026-01-31 14:05:09" in local time, or RFC 3339. */
int parse_time(const char *text, int64_t now_us, int64_t *ret_us, Error *error);

static inline int64_t floor_to(int64_t time_us, int64_t step_us) {
    return time_us - (time_us % step_us + step_us) % step_us;
}

static inline int64_t ceil_to(int64_t time_us, int64_t step_us) {
    return floor_to(time_us + step_us - 1, step_us);
}

/* Steps that read well on a clock, from 10 ms to a day. The first is the shortest of at least `duration_us`. */
int64_t round_step(int64_t duration_us);
int64_t shorter_step(int64_t step_us);
