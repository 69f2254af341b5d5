#include "daemon/incidents/past-day.h"

#include <math.h>

#include "daemon/incidents/blame.h"

enum {
    MOST_MINUTES = 24 * 60,
    FEWEST_MINUTES = 8,
    /* A machine's minute takes a cell for each CPU. */
    MOST_CELLS = 128 * 1024,
    /* An earlier incident or two must not set the bar. Each has one peak, and up to four jumps. */
    PEAKS_PASSED_OVER = 2,
    JUMPS_PASSED_OVER = 8,
};

/* How far above the bar it must be to be news. */
static const double MARGIN = 1.75;

/* The highest values so far, highest first. */
typedef struct Highest {
    double values[JUMPS_PASSED_OVER + 1];
} Highest;

static void highest_offer(Highest *highest, double value) {
    for (size_t i = 0; i < ELEMENTS(highest->values); i++) {
        if (value > highest->values[i]) {
            double pushed_down = highest->values[i];
            highest->values[i] = value;
            value = pushed_down;
        }
    }
}

static bool find_place(const Store *store, const Incident *incident, Place *ret_place, const Levels **ret_levels) {
    const Cause *cause = cause_to_follow(incident);
    const char *cgroup = cause ? cause->cgroup : incident->cgroup;
    *ret_levels = cause ? &cause->levels : &incident->levels;
    *ret_place = place_of_target(cgroup ? targets_find(&store->targets, TARGET_KIND_CGROUP, cgroup) : NULL);
    if (cgroup || incident->kind == INCIDENT_STEP)
        return !cgroup || ret_place->target;
    for (size_t lane = 0; lane < store->cpus.count; lane++) {
        if (store->cpus.items[lane].place.cpu == incident->hottest_cpu) {
            *ret_place = place_of_cpu(lane);
            *ret_levels = &incident->hottest;
        }
    }
    return true;
}

bool past_day_has_the_like(const Reader *reader, const Subjects *subjects, const Incident *incident, int64_t until_us) {
    const Timeline *timeline = &reader->store->timeline;
    const Subject *subject = subjects_named(subjects, incident->event);
    const Levels *levels;
    Place place;
    if (!subject || !find_place(reader->store, incident, &place, &levels))
        return false;
    uint64_t start_ns = timeline_time_of(timeline, incident->start_us * (int64_t)NS_PER_US);
    uint64_t until_ns = timeline_time_of(timeline, until_us * (int64_t)NS_PER_US);
    size_t width = place.target || place.is_cpu ? 1 : row_width(reader->store->cpus.count);
    RowRun minutes =
        rows_before(timeline, TIER_MINUTES, timeline_search(timeline, TIER_MINUTES, until_ns - NS_PER_MINUTE / 2),
                    MIN(MOST_MINUTES, MOST_CELLS / width));
    if (minutes.count < FEWEST_MINUTES)
        return false;

    /* A change inside a minute is spread over two, so a jump is to the minute after the next. */
    Highest peaks = {0}, jumps = {0};
    double last = NAN, last_but_one = NAN;
    for (uint64_t row = minutes.first; row < minutes.first + minutes.count; row++) {
        Reading reading = read_rows(reader, subject, place, (RowRun){TIER_MINUTES, row, 1});
        /* A job that takes half a minute steps by its rate while it runs. */
        double level = subject->is_rate && reading.lifetime > 0 ? reading.value / reading.lifetime : reading.value;
        highest_offer(&peaks, reading.peak - reading.value);
        highest_offer(&jumps, fabs(level - last_but_one));
        last_but_one = last;
        last = level;
    }

    double change = fabs(levels->after - levels->before), jump_bar = MARGIN * jumps.values[JUMPS_PASSED_OVER];
    if (incident->kind == INCIDENT_STEP)
        return change < jump_bar;
    Span span = {start_ns, timeline_time_of(timeline, incident->end_us * (int64_t)NS_PER_US)};
    RowRun rows = seconds_around(timeline, span);
    if (rows.count == 0)
        rows =
            rows_in(timeline, TIER_MINUTES, (Span){span.start_ns - NS_PER_MINUTE / 2, span.end_ns + NS_PER_MINUTE / 2});
    double peak = read_rows(reader, subject, place, rows).peak;
    return peak - levels->before < MARGIN * peaks.values[PEAKS_PASSED_OVER] &&
           change * incident_seconds(incident) / 60 < jump_bar;
}
