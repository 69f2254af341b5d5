#include "clients/pmctl/text/timestamp.h"

#include "common/base/text.h"
#include <math.h>

static const int64_t STEPS_MS[] = {
    10,    20,    50,     100,    250,    500,    1000,    2000,    5000,    10000,    15000,    20000,
    30000, 60000, 120000, 300000, 600000, 900000, 1800000, 3600000, 7200000, 21600000, 43200000, 86400000,
};

/* No zone moves its clocks by more than this for daylight saving. */
static const int64_t LARGEST_SHIFT_US = 2 * US_PER_HOUR;

static time_t seconds_of(int64_t time_us) {
    return floor_to(time_us, US_PER_SECOND) / US_PER_SECOND;
}

struct tm local_parts(int64_t time_us) {
    struct tm parts = {0};
    localtime_r(&(time_t){seconds_of(time_us)}, &parts);
    return parts;
}

static int milliseconds_of(int64_t time_us) {
    return (int)((time_us - floor_to(time_us, US_PER_SECOND)) / US_PER_MS);
}

Quantity format_rfc3339(int64_t time_us) {
    struct tm parts = {0};
    gmtime_r(&(time_t){seconds_of(time_us)}, &parts);
    Quantity time;
    size_t length = strftime(time.text, sizeof(time.text), "%FT%T", &parts);
    text_format(time.text + length, sizeof(time.text) - length, ".%03dZ", milliseconds_of(time_us));
    return time;
}

Quantity format_local(int64_t time_us, const char *format) {
    struct tm parts = local_parts(time_us);
    Quantity time;
    /* The format is checked where this is called. */
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wformat-nonliteral"
    time.text[strftime(time.text, sizeof(time.text), format, &parts)] = '\0';
#pragma GCC diagnostic pop
    return time;
}

Quantity format_moment(int64_t time_us) {
    return format_local(time_us, "%F %T %Z");
}

bool offset_changes_near(int64_t start_us, int64_t end_us) {
    long offset = local_parts(end_us + LARGEST_SHIFT_US).tm_gmtoff;
    /* Month by month, as a long range can hold a change and the change back. */
    for (int64_t time_us = start_us - LARGEST_SHIFT_US; time_us <= end_us; time_us += 28 * US_PER_DAY)
        if (local_parts(time_us).tm_gmtoff != offset)
            return true;
    return false;
}

ClockStyle clock_style_for(int64_t start_us, int64_t end_us, int64_t now_us) {
    return (ClockStyle){
        .with_date = !text_equal(format_local(start_us, "%F").text, format_local(now_us, "%F").text),
        .with_offset = offset_changes_near(start_us, end_us),
    };
}

Quantity format_clock(int64_t time_us, ClockStyle style) {
    char milliseconds[8] = "";
    if (style.with_milliseconds)
        text_format(milliseconds, sizeof(milliseconds), ".%03d", milliseconds_of(time_us));
    Quantity time;
    text_format(time.text, sizeof(time.text), "%s%s%s%s", style.with_date ? format_local(time_us, "%FT").text : "",
                format_local(time_us, "%T").text, milliseconds,
                style.with_offset ? format_local(time_us, "%z").text : "");
    return time;
}

Quantity format_clock_briefly(int64_t time_us, ClockStyle style) {
    Quantity date = style.with_date ? format_local(time_us, "%b %d ") : (Quantity){""}, time;
    style.with_date = false;
    text_format(time.text, sizeof(time.text), "%s%s", date.text, format_clock(time_us, style).text);
    return time;
}

Quantity format_span(int64_t duration_us) {
    Quantity days;
    if (duration_us < 3 * US_PER_DAY)
        return format_duration((uint64_t)MAX(duration_us, 0) * NS_PER_US);
    text_format(days.text, sizeof(days.text), "%.12gd", round((double)duration_us * 10 / (double)US_PER_DAY) / 10);
    return days;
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
