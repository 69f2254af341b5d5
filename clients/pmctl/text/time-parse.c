#include "clients/pmctl/text/time-parse.h"

#include <ctype.h>

#include "common/base/text.h"

typedef enum DayKind {
    DAY_UNSAID,
    DAY_TODAY,
    DAY_YESTERDAY,
    DAY_DATED,
} DayKind;

/* What the text says, before a clock or a time zone is consulted. */
typedef struct TypedTime {
    bool is_relative;
    int64_t ago_us;

    DayKind day;
    int64_t date_us; /* With DAY_DATED: that day's midnight in UTC. */
    bool has_clock;
    int64_t clock_us; /* From midnight, as the clock reads. */
    bool has_offset;
    int64_t offset_us;
    const char *zone_name; /* Or NULL. */
} TypedTime;

/* The moments at which the clock had one reading: none, one, or two around the end of daylight saving. */
typedef struct Moments {
    int64_t times_us[2]; /* The earlier first. */
    size_t count;
} Moments;

/* Each take_ function returns what follows the part that it has read, or NULL when the text does not begin with one. */

static const char *take_word(const char *text, const char *word) {
    return strncasecmp(text, word, strlen(word)) == 0 ? text + strlen(word) : NULL;
}

static const char *take_date(const char *text, int64_t *ret_us) {
    struct tm date = {0};
    /* strptime() would take "25" for the year 25. */
    const char *rest = strspn(text, "0123456789") == 4 ? strptime(text, "%Y-%m-%d", &date) : NULL;
    int day_typed = date.tm_mday;
    *ret_us = timegm(&date) * US_PER_SECOND;
    /* timegm() moves 30 February into March. */
    return date.tm_mday == day_typed ? rest : NULL;
}

static const char *take_day(const char *text, TypedTime *typed) {
    const char *rest;
    if ((rest = take_word(text, "today")))
        typed->day = DAY_TODAY;
    else if ((rest = take_word(text, "yesterday")))
        typed->day = DAY_YESTERDAY;
    else if ((rest = take_date(text, &typed->date_us)))
        typed->day = DAY_DATED;
    return rest;
}

static const char *take_clock(const char *text, int64_t *ret_us) {
    struct tm clock = {0};
    const char *rest = strptime(text, "%H:%M", &clock);
    bool has_seconds = rest && *rest == ':';
    if (has_seconds)
        rest = strptime(rest, ":%S", &clock);
    *ret_us = clock.tm_hour * US_PER_HOUR + clock.tm_min * US_PER_MINUTE + clock.tm_sec * US_PER_SECOND;
    if (!has_seconds || !rest || *rest != '.')
        return rest;
    rest++;
    for (int64_t weight_us = US_PER_SECOND / 10; isdigit((unsigned char)*rest); weight_us /= 10, rest++)
        *ret_us += (*rest - '0') * weight_us;
    return rest;
}

static bool is_local_zone_name(const char *text) {
    tzset();
    return strcasecmp(text, tzname[0]) == 0 || strcasecmp(text, tzname[1]) == 0;
}

static bool read_zone(const char *text, TypedTime *typed) {
    if (!*text)
        return true;
    text += strspn(text, " ");
    struct tm zone = {0};
    const char *rest = strptime(text, "%z", &zone);
    if ((rest && !*rest) || strcasecmp(text, "z") == 0 || strcasecmp(text, "UTC") == 0) {
        typed->has_offset = true;
        typed->offset_us = zone.tm_gmtoff * US_PER_SECOND;
        return true;
    }
    typed->zone_name = text;
    return is_local_zone_name(text);
}

static bool read_relative(const char *text, TypedTime *typed) {
    char duration[64];
    size_t length = strlen(text) - (text_ends_with(text, " ago") ? strlen(" ago") : 0);
    uint64_t ago_ns = 0;
    typed->is_relative =
        strcasecmp(text, "now") == 0 || (text_format(duration, sizeof(duration), "%.*s", (int)length, text) &&
                                         parse_duration(duration, &ago_ns, &(Error){0}) >= 0);
    typed->ago_us = (int64_t)(ago_ns / NS_PER_US);
    return typed->is_relative;
}

static bool read_absolute(const char *text, TypedTime *typed) {
    const char *rest = take_day(text, typed);
    if (!rest)
        rest = text;
    else if (!*rest)
        return true;
    else if (strchr("Tt ", *rest))
        rest++;
    else
        return read_zone(rest, typed);
    rest = take_clock(rest, &typed->clock_us);
    typed->has_clock = true;
    return rest && read_zone(rest, typed);
}

static int read_time(const char *text, TypedTime *ret, Error *error) {
    *ret = (TypedTime){0};
    if (read_relative(text, ret) || read_absolute(text, ret))
        return 0;
    return error_set(error, EINVAL,
                     "'%s' is neither a duration such as 10m nor a time such as 14:05, 'yesterday 14:05' or "
                     "2026-01-31T14:05:00Z",
                     text);
}

static int64_t offset_at(const TypedTime *typed, int64_t time_us) {
    return typed->has_offset ? typed->offset_us : local_parts(time_us).tm_gmtoff * US_PER_SECOND;
}

/* mktime() picks one of two moments as it likes, and makes one up for a skipped time. So this tries the offsets that
 * are in force a day before and a day after, and keeps those that hold at the moment that they lead to. */
static Moments find_moments(const TypedTime *typed, int64_t date_us) {
    int64_t reading_us = date_us + typed->clock_us;
    const int64_t offsets_us[] = {offset_at(typed, reading_us - US_PER_DAY), offset_at(typed, reading_us + US_PER_DAY)};
    size_t offset_count = offsets_us[0] == offsets_us[1] ? 1 : 2;
    Moments moments = {0};
    for (size_t i = 0; i < offset_count; i++) {
        int64_t time_us = reading_us - offsets_us[i];
        bool has_that_name = !typed->zone_name || strcasecmp(typed->zone_name, format_local(time_us, "%Z").text) == 0;
        if (offset_at(typed, time_us) == offsets_us[i] && has_that_name)
            moments.times_us[moments.count++] = time_us;
    }
    /* Where daylight saving skips midnight, the day begins with the jump. */
    if (moments.count == 0 && !typed->has_clock && !typed->zone_name)
        return (Moments){{reading_us - offsets_us[0]}, 1};
    return moments;
}

static int refuse_skipped(const char *text, const TypedTime *typed, Error *error) {
    if (typed->zone_name)
        return error_set(error, EINVAL, "there was no '%s': local time was not %s then", text, typed->zone_name);
    return error_set(error, EINVAL, "there was no '%s': the clocks went forward over it", text);
}

static int resolve_on_day(const char *text, const TypedTime *typed, int64_t date_us, int64_t *ret_us, Error *error) {
    Moments moments = find_moments(typed, date_us);
    if (moments.count == 0)
        return refuse_skipped(text, typed, error);
    if (moments.count == 2 && typed->has_clock)
        return error_set(error, EINVAL,
                         "'%s' came twice, as the clocks went back: add %s for the first or %s for the second", text,
                         format_local(moments.times_us[0], "%z").text, format_local(moments.times_us[1], "%z").text);
    *ret_us = moments.times_us[0];
    return 0;
}

/* The latest of `moments` that is not after `now_us`. */
static bool find_latest_past(const Moments *moments, int64_t now_us, int64_t *ret_us) {
    for (size_t i = moments->count; i > 0; i--) {
        if (moments->times_us[i - 1] <= now_us) {
            *ret_us = moments->times_us[i - 1];
            return true;
        }
    }
    return false;
}

static int64_t date_of_today(const TypedTime *typed, int64_t now_us) {
    return floor_to(now_us + offset_at(typed, now_us), US_PER_DAY);
}

static int resolve_clock_alone(const char *text, const TypedTime *typed, int64_t now_us, int64_t start_us,
                               int64_t *ret_us, Error *error) {
    int64_t today_us = date_of_today(typed, now_us), time_us = 0;
    Moments today = find_moments(typed, today_us), yesterday = find_moments(typed, today_us - US_PER_DAY);
    /* Going on to yesterday would be a day off, with no word. */
    bool was_skipped_today =
        today.count == 0 && !typed->zone_name && today_us + typed->clock_us <= now_us + offset_at(typed, now_us);
    if (was_skipped_today ||
        (!find_latest_past(&today, now_us, &time_us) && !find_latest_past(&yesterday, now_us, &time_us)))
        return refuse_skipped(text, typed, error);
    for (size_t i = 0; i < today.count && time_us <= start_us; i++)
        time_us = today.times_us[i];
    *ret_us = time_us;
    return 0;
}

int parse_end_time(const char *text, int64_t now_us, int64_t start_us, int64_t *ret_us, Error *error) {
    TypedTime typed;
    int r = read_time(text, &typed, error);
    if (r < 0)
        return r;
    if (typed.is_relative) {
        *ret_us = now_us - typed.ago_us;
        return 0;
    }
    switch (typed.day) {
    case DAY_TODAY:
        return resolve_on_day(text, &typed, date_of_today(&typed, now_us), ret_us, error);
    case DAY_YESTERDAY:
        return resolve_on_day(text, &typed, date_of_today(&typed, now_us) - US_PER_DAY, ret_us, error);
    case DAY_DATED:
        return resolve_on_day(text, &typed, typed.date_us, ret_us, error);
    default:
        return resolve_clock_alone(text, &typed, now_us, start_us, ret_us, error);
    }
}

int parse_time(const char *text, int64_t now_us, int64_t *ret_us, Error *error) {
    return parse_end_time(text, now_us, INT64_MIN, ret_us, error);
}

int check_time_spelling(const char *text, Error *error) {
    TypedTime typed;
    return read_time(text, &typed, error);
}
