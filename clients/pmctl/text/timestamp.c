#include "clients/pmctl/text/timestamp.h"

#include <time.h>

#include "common/base/text.h"

static const int64_t STEPS_MS[] = {
    10,    20,    50,     100,    250,    500,    1000,    2000,    5000,    10000,    15000,    20000,
    30000, 60000, 120000, 300000, 600000, 900000, 1800000, 3600000, 7200000, 21600000, 43200000, 86400000,
};

static int milliseconds_of(int64_t time_us) {
    return (int)((time_us - floor_to(time_us, US_PER_SECOND)) / US_PER_MS);
}

Quantity format_rfc3339(int64_t time_us) {
    struct tm parts = {0};
    gmtime_r(&(time_t){time_us / US_PER_SECOND}, &parts);
    Quantity time;
    size_t length = strftime(time.text, sizeof(time.text), "%FT%T", &parts);
    text_format(time.text + length, sizeof(time.text) - length, ".%03dZ", milliseconds_of(time_us));
    return time;
}

Quantity format_local(int64_t time_us, const char *format) {
    struct tm parts = {0};
    localtime_r(&(time_t){time_us / US_PER_SECOND}, &parts);
    Quantity time;
    /* The format is checked where this is called. */
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wformat-nonliteral"
    time.text[strftime(time.text, sizeof(time.text), format, &parts)] = '\0';
#pragma GCC diagnostic pop
    return time;
}

Quantity format_clock(int64_t time_us, int64_t resolution_us) {
    Quantity seconds = format_local(time_us, "%T"), precise;
    text_format(precise.text, sizeof(precise.text), "%s.%03d", seconds.text, milliseconds_of(time_us));
    return resolution_us % US_PER_SECOND == 0 ? seconds : precise;
}

Quantity format_span(int64_t duration_us) {
    return format_duration((uint64_t)MAX(duration_us, 0) * NS_PER_US);
}

/* Reads "14:05", "14:05:09" or "14:05:09.25". Returns what follows, or NULL. */
static const char *take_clock(const char *text, struct tm *parts, int64_t *ret_fraction_us) {
    *ret_fraction_us = 0;
    parts->tm_sec = 0;
    const char *rest = strptime(text, "%H:%M", parts);
    if (!rest || *rest != ':')
        return rest;
    rest = strptime(rest, ":%S", parts);
    if (!rest || *rest != '.')
        return rest;
    for (int64_t weight = US_PER_SECOND / 10; *++rest >= '0' && *rest <= '9'; weight /= 10)
        *ret_fraction_us += (*rest - '0') * weight;
    return rest;
}

static bool parse_dated(const char *text, int64_t *ret_us) {
    struct tm parts = {.tm_isdst = -1}, zone = {0};
    int64_t fraction_us = 0;
    const char *rest = strptime(text, "%Y-%m-%d", &parts);
    if (rest && (*rest == 'T' || *rest == ' '))
        rest = take_clock(rest + 1, &parts, &fraction_us);
    bool zoned = rest && *rest;
    if (zoned)
        rest = strptime(rest, "%z", &zone);
    if (!rest || *rest)
        return false;
    int day = parts.tm_mday;
    *ret_us = (zoned ? timegm(&parts) - zone.tm_gmtoff : mktime(&parts)) * US_PER_SECOND + fraction_us;
    /* Both move 30 February into March. */
    return parts.tm_mday == day;
}

static bool parse_latest_clock(const char *text, int64_t now_us, int64_t *ret_us) {
    struct tm today = {0};
    int64_t fraction_us;
    localtime_r(&(time_t){now_us / US_PER_SECOND}, &today);
    const char *rest = take_clock(text, &today, &fraction_us);
    if (!rest || *rest)
        return false;
    today.tm_isdst = -1;
    struct tm yesterday = today;
    yesterday.tm_mday--;
    *ret_us = mktime(&today) * US_PER_SECOND + fraction_us;
    if (*ret_us > now_us)
        *ret_us = mktime(&yesterday) * US_PER_SECOND + fraction_us;
    return true;
}

int parse_time(const char *text, int64_t now_us, int64_t *ret_us, Error *error) {
    uint64_t ago_ns;
    int64_t time_us = 0;
    Error not_a_duration;
    if (parse_duration(text, &ago_ns, &not_a_duration) >= 0)
        time_us = now_us - (int64_t)(ago_ns / NS_PER_US);
    else if (!parse_dated(text, &time_us) && !parse_latest_clock(text, now_us, &time_us))
        return error_set(error, EINVAL,
                         "'%s' is neither a duration such as 10m nor a time such as 14:05 or 2026-01-31T14:05:00Z",
                         text);
    *ret_us = MAX(time_us, 0);
    return 0;
}

int64_t round_step(int64_t duration_us) {
    size_t i = 0;
    while (i + 1 < ELEMENTS(STEPS_MS) && STEPS_MS[i] * US_PER_MS < duration_us)
        i++;
    return STEPS_MS[i] * US_PER_MS;
}

int64_t shorter_step(int64_t step_us) {
    size_t i = ELEMENTS(STEPS_MS) - 1;
    while (i > 0 && STEPS_MS[i] * US_PER_MS >= step_us)
        i--;
    return STEPS_MS[i] * US_PER_MS;
}
