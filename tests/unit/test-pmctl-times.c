#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <string.h>

#include "clients/pmctl/text/time-parse.h"

#include <cmocka.h>

/* Spelled out, so that no time zone database is needed. */
#define BERLIN "CET-1CEST,M3.5.0,M10.5.0/3"
#define NEW_YORK "EST5EDT,M3.2.0,M11.1.0"
#define HAVANA "CST5CDT,M3.2.0/0,M11.1.0/1"              /* It changes at midnight. */
#define LORD_HOWE "<+1030>-10:30<+11>-11,M10.1.0,M4.1.0" /* It changes by half an hour. */

typedef struct Case {
    const char *zone, *now, *typed, *expected;
} Case;

static int64_t utc(const char *text) {
    struct tm parts = {0};
    assert_non_null(strptime(text, "%FT%R", &parts));
    return timegm(&parts) * US_PER_SECOND;
}

static void use_zone(const char *zone) {
    setenv("TZ", zone, 1);
    tzset();
}

static void check_cases(const Case *cases, size_t count) {
    for (const Case *one = cases; one < cases + count; one++) {
        int64_t time_us = 0;
        Error error = {0};
        use_zone(one->zone);
        int r = parse_time(one->typed, utc(one->now), &time_us, &error);
        if (!strstr(r < 0 ? error.message : format_rfc3339(time_us).text, one->expected))
            fail_msg("'%s' at %s gave %s %s, not %s", one->typed, one->now, format_rfc3339(time_us).text, error.message,
                     one->expected);
    }
}

static void times_are_read_in_each_form(UNUSED void **state) {
    static const char *const forms[][2] = {
        {"10m", "2025-06-02T11:50:00.000Z"},
        {"1h 30m ago", "2025-06-02T10:30:00.000Z"},
        {"now", "2025-06-02T12:00:00.000Z"},
        {"13:59", "2025-06-02T11:59:00.000Z"},
        {"14:01:02.25", "2025-06-01T12:01:02.250Z"},
        {"11:00Z", "2025-06-02T11:00:00.000Z"},
        {"today", "2025-06-01T22:00:00.000Z"},
        {"yesterday", "2025-05-31T22:00:00.000Z"},
        {"Yesterday 09:30", "2025-06-01T07:30:00.000Z"},
        {"2025-06-01", "2025-05-31T22:00:00.000Z"},
        {"2025-06-01 08:00", "2025-06-01T06:00:00.000Z"},
        {"2025-06-01 08:00:00 CEST", "2025-06-01T06:00:00.000Z"},
        {"2025-06-01 08:00:00 UTC", "2025-06-01T08:00:00.000Z"},
        {"2025-06-01 08:00:00 +0000", "2025-06-01T08:00:00.000Z"},
        {"2025-06-01T08:00:00.123Z", "2025-06-01T08:00:00.123Z"},
        {"2025-06-01t08:00:00z", "2025-06-01T08:00:00.000Z"},
        {"2025-06-01T08:00:00-05:30", "2025-06-01T13:30:00.000Z"},
        {"1969-12-31T23:59:59.75Z", "1969-12-31T23:59:59.750Z"},
    };
    for (size_t i = 0; i < ELEMENTS(forms); i++)
        check_cases(&(Case){BERLIN, "2025-06-02T12:00", forms[i][0], forms[i][1]}, 1);
    check_cases(&(Case){"UTC0", "1970-01-01T00:10", "1h", "1969-12-31T23:10:00.000Z"}, 1);
}

static void what_is_no_time_is_refused(UNUSED void **state) {
    static const char *const texts[] = {"",         "10",  "25:00",      "14:05x", "2025-02-30 08:00",
                                        "25-06-02", "-5m", "yesterdays", "ago",    "today 9"};
    for (size_t i = 0; i < ELEMENTS(texts); i++)
        check_cases(&(Case){BERLIN, "2025-06-02T12:00", texts[i], "is neither a duration"}, 1);
}

static void daylight_saving_moves_no_time(UNUSED void **state) {
    static const Case cases[] = {
        {BERLIN, "2025-10-26T00:30", "02:20", "2025-10-26T00:20"},
        {BERLIN, "2025-10-26T01:30", "02:20", "2025-10-26T01:20"},
        {BERLIN, "2025-10-26T01:30", "02:45", "2025-10-26T00:45"},
        {BERLIN, "2025-10-26T01:30", "02:20 CEST", "2025-10-26T00:20"},
        {BERLIN, "2025-10-26T01:30", "02:20:00+0200", "2025-10-26T00:20"},
        {BERLIN, "2025-10-27T12:00", "yesterday", "2025-10-25T22:00"},
        {BERLIN, "2025-10-27T12:00", "yesterday 02:30", "add +0200 for the first or +0100 for the second"},
        {BERLIN, "2025-10-27T12:00", "2025-10-26 02:30 CET", "2025-10-26T01:30"},
        {BERLIN, "2025-10-27T12:00", "2025-10-27 02:30 CEST", "local time was not CEST"},
        {BERLIN, "2025-03-30T02:00", "01:30", "2025-03-30T00:30"},
        {BERLIN, "2025-03-30T02:00", "02:30", "the clocks went forward"},
        {BERLIN, "2025-03-30T00:30", "02:30", "2025-03-29T01:30"},
        {NEW_YORK, "2025-11-02T06:30", "01:20", "2025-11-02T06:20"},
        {NEW_YORK, "2025-11-02T06:30", "01:45", "2025-11-02T05:45"},
        {HAVANA, "2025-03-09T12:00", "today", "2025-03-09T05:00"},
        {HAVANA, "2025-11-02T12:00", "today", "2025-11-02T04:00"},
        {LORD_HOWE, "2025-04-05T15:10", "01:45", "2025-04-05T14:45"},
    };
    check_cases(cases, ELEMENTS(cases));
}

static void an_end_a_little_ahead_is_not_yesterdays(UNUSED void **state) {
    int64_t now_us = utc("2025-06-02T12:00"), end_us = 0;
    use_zone("UTC0");
    assert_int_equal(parse_end_time("12:05", now_us, utc("2025-06-02T11:00"), &end_us, &(Error){0}), 0);
    assert_int_equal(end_us, utc("2025-06-02T12:05"));
    assert_int_equal(parse_end_time("12:05", now_us, utc("2025-06-01T11:00"), &end_us, &(Error){0}), 0);
    assert_int_equal(end_us, utc("2025-06-01T12:05"));
}

static void every_time_that_is_printed_reads_back_as_itself(UNUSED void **state) {
    static const char *const nights[][2] = {{BERLIN, "2025-10-25T20:00"},
                                            {BERLIN, "2025-03-29T20:00"},
                                            {NEW_YORK, "2025-11-02T00:00"},
                                            {HAVANA, "2025-11-02T00:00"},
                                            {LORD_HOWE, "2025-04-05T10:00"}};
    for (size_t i = 0; i < ELEMENTS(nights); i++) {
        use_zone(nights[i][0]);
        int64_t start_us = utc(nights[i][1]), now_us = start_us + 12 * US_PER_HOUR;
        for (int64_t time_us = start_us; time_us < now_us; time_us += 10 * US_PER_MINUTE) {
            const Quantity texts[] = {format_moment(time_us),
                                      format_clock(time_us, clock_style_for(time_us, time_us, now_us))};
            for (size_t form = 0; form < ELEMENTS(texts); form++) {
                int64_t read_us = 0;
                assert_int_equal(parse_time(texts[form].text, now_us, &read_us, &(Error){0}), 0);
                assert_int_equal(read_us, time_us);
            }
        }
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(times_are_read_in_each_form),
        cmocka_unit_test(what_is_no_time_is_refused),
        cmocka_unit_test(daylight_saving_moves_no_time),
        cmocka_unit_test(an_end_a_little_ahead_is_not_yesterdays),
        cmocka_unit_test(every_time_that_is_printed_reads_back_as_itself),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
