#pragma once

/* Times are microseconds since the Unix epoch, by the daemon's clock. They are negative before 1970, which history can
 * reach on a machine whose clock was reset. */

#include <time.h>

#include "common/base/quantity.h"

#define US_PER_MS INT64_C(1000)
#define US_PER_SECOND INT64_C(1000000)
#define US_PER_MINUTE (60 * US_PER_SECOND)
#define US_PER_HOUR (60 * US_PER_MINUTE)
#define US_PER_DAY (24 * US_PER_HOUR)

/* 2026-01-31T14:05:09.250Z */
Quantity format_rfc3339(int64_t time_us);
/* For a sentence: 2026-01-31 14:05:09 CET */
Quantity format_moment(int64_t time_us);
/* Local time in a format of strftime(). */
Quantity format_local(int64_t time_us, const char *format) __attribute__((format(strftime, 2, 0)));
Quantity format_span(int64_t duration_us);

struct tm local_parts(int64_t time_us);
/* Whether daylight saving begins or ends in this range or close to it, so that a local time may be had twice. */
bool offset_changes_near(int64_t start_us, int64_t end_us);

/* How much a column of local times must say. With everything: 2026-10-25T02:30:09.250+0200 */
typedef struct ClockStyle {
    bool with_date, with_milliseconds, with_offset;
} ClockStyle;

/* The shortest style that tells the seconds of this range apart. */
ClockStyle clock_style_for(int64_t start_us, int64_t end_us, int64_t now_us);
Quantity format_clock(int64_t time_us, ClockStyle style);
/* For a narrow screen, with the date as "Oct 25". */
Quantity format_clock_briefly(int64_t time_us, ClockStyle style);

static inline int64_t floor_to(int64_t time_us, int64_t step_us) {
    return time_us - (time_us % step_us + step_us) % step_us;
}

static inline int64_t ceil_to(int64_t time_us, int64_t step_us) {
    return floor_to(time_us + step_us - 1, step_us);
}

/* Steps that read well on a clock, from 10 ms to a day. The first is the shortest of at least `duration_us`. */
int64_t round_step(int64_t duration_us);
int64_t shorter_step(int64_t step_us);
