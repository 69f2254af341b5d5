#include <math.h>

#include "common/base/statistics.h"
#include "daemon/incidents/blame.h"
#include "daemon/incidents/describe.h"
#include "daemon/incidents/whereabouts.h"

enum {
    USUAL_ROWS = 30,
    /* A ratio during the burst is held against so many earlier stretches of the same length. */
    MOST_STRETCHES = 40,
    FEWEST_STRETCHES = 8,
    MOST_VICTIMS_TRIED = 32,
    MANY_SAMPLES = 30,
};

static const double HARM_FACTOR = 1.25, HARM_MARGIN = 2.5;

static Levels levels_in(const Inquiry *inquiry, const Subject *subject, Place place, bool *is_estimate) {
    const Reader *reader = &inquiry->watch->reader;
    Reading during = read_rows(reader, subject, place, inquiry->during);
    if (is_estimate)
        *is_estimate |= during.is_estimate;
    return (Levels){read_usual(reader, subject, place, inquiry->before).mean, during.value, during.peak};
}

/* Reading each sample of a long burst for a thousand cgroups would hold up the tick. Its seconds rule out most. */
static bool may_have_risen(const Inquiry *inquiry, const Subject *subject, Place place, double least_rise) {
    const Reader *reader = &inquiry->watch->reader;
    const Timeline *timeline = &reader->store->timeline;
    if (inquiry->during.tier != TIER_SAMPLES || inquiry->during.count < MANY_SAMPLES)
        return true;
    RowRun seconds = seconds_around(timeline, timeline_run_span(timeline, inquiry->during));
    double usual = read_usual(reader, subject, place, inquiry->before).mean;
    return !(read_rows(reader, subject, place, seconds).value - usual < least_rise);
}

static int add_rises(Inquiry *inquiry, const Subject *subject, double rise) {
    const Watch *watch = inquiry->watch;
    WATCHED_CGROUPS_EACH(target, watch) {
        Place place = place_of_target(target);
        if (habit_highest_peak(watch_habit(watch, subject, place)) < 0.02 * rise ||
            !may_have_risen(inquiry, subject, place, 0.01 * rise))
            continue;
        Reading during = read_rows(&watch->reader, subject, place, inquiry->during);
        if (!(during.value >= 0.02 * rise))
            continue;
        /* With no past to compare with, the busiest service would be blamed for its usual work. */
        Usual usual = read_usual(&watch->reader, subject, place, inquiry->before);
        Shift shift = {subject,
                       target,
                       {usual.mean, during.value, during.peak},
                       .is_clear = during.peak > BURST_FACTOR * usual.peak};
        if (!isnan(usual.mean) && !LIST_APPEND(&inquiry->arena, inquiry->shifts, shift))
            return -ENOMEM;
    }
    return 0;
}

static bool is_far_worse(const Subject *subject, const Levels *levels) {
    return levels_got_worse(subject, levels) &&
           fmax(levels->before, levels->after) > HARM_FACTOR * fmin(levels->before, levels->after);
}

/* Sets `before`, and returns whether `after` lies far outside all that earlier stretches had. */
static bool stands_out(const Watch *watch, const Subject *subject, Place place, RowRun during, Levels *levels) {
    double values[MOST_STRETCHES], deviation = 0;
    size_t count = 0;
    /* The row before it may hold its beginning. */
    for (uint64_t end = during.first - 1; during.first > 0 && count < MOST_STRETCHES; end -= during.count) {
        RowRun stretch = rows_before(&watch->reader.store->timeline, during.tier, end, during.count);
        Reading reading = read_rows(&watch->reader, subject, place, stretch);
        if (stretch.count < during.count || reading.lifetime < 1 || isnan(reading.value))
            break;
        values[count++] = reading.value;
    }
    if (count < FEWEST_STRETCHES)
        return false;
    levels->before = median(values, count);
    for (size_t i = 0; i < count; i++)
        deviation = fmax(deviation, fabs(values[i] - levels->before));
    return is_far_worse(subject, levels) && fabs(levels->after - levels->before) > HARM_MARGIN * deviation;
}

static int add_harms(Inquiry *inquiry, const Subject *subject, RowRun during) {
    const Watch *watch = inquiry->watch;
    size_t tried = 0;
    WATCHED_CGROUPS_EACH(target, watch) {
        Place place = place_of_target(target);
        if (tried == MOST_VICTIMS_TRIED || !watch_matters(watch, subject, target))
            continue;
        Levels levels = {watch_habit(watch, subject, place)->usual_mean,
                         read_rows(&watch->reader, subject, place, during).value, NAN};
        if (!is_far_worse(subject, &levels))
            continue;
        tried++;
        if (stands_out(watch, subject, place, during, &levels) &&
            !LIST_APPEND(&inquiry->arena, inquiry->shifts, (Shift){subject, target, levels, .is_clear = true}))
            return -ENOMEM;
    }
    return 0;
}

/* The samples reach back only so far, and a long burst needs many stretches like it. */
static RowRun rows_for_ratios(const Timeline *timeline, RowRun during, Span span) {
    bool has_past = rows_before(timeline, during.tier, during.first, SIZE_MAX).count > 20 * during.count;
    RowRun seconds = rows_in(timeline, TIER_SECONDS, span);
    return has_past || seconds.count < 2 ? during : seconds;
}

static int blame(Inquiry *inquiry, const Subject *subject, Span span, double rise, Incident *incident,
                 const Shift **ret_first) {
    const Watch *watch = inquiry->watch;
    RowRun ratio_rows = rows_for_ratios(&watch->reader.store->timeline, inquiry->during, span);
    int r = add_rises(inquiry, subject, rise);
    LIST_EACH(ratio, watch->subjects.list)
        if (r >= 0 && subject_shows_harm(&watch->subjects, ratio))
            r = add_harms(inquiry, ratio, ratio_rows);
    if (r < 0)
        return r;
    inquiry_sort_out(inquiry);
    r = blame_causes(inquiry, subject, true, rise, incident, ret_first);
    return r < 0 ? r : blame_victims(inquiry, *ret_first ? (*ret_first)->target : NULL, incident);
}

static int measure(Inquiry *inquiry, const Subject *subject, const Target *cgroup, Span span, Incident *incident) {
    const Reader *reader = &inquiry->watch->reader;
    bool is_machine_estimate = false;
    incident->levels = incident->machine = levels_in(inquiry, subject, PLACE_MACHINE, &is_machine_estimate);
    if (cgroup)
        incident->levels = levels_in(inquiry, subject, place_of_target(cgroup), &incident->estimated);
    else
        incident->estimated = is_machine_estimate;
    int r = whereabouts_of_change(reader, subject, inquiry->before, inquiry->during, true, cgroup, incident);
    if (r < 0)
        return r;
    if (cgroup || isnan(incident->extra))
        incident->extra = (incident->levels.after - incident->levels.before) * span_seconds(span);
    if (!(incident->extra > (subject->unit[0] ? 0 : INCIDENT_FEWEST_EVENTS)))
        return -ENODATA;

    const Shift *first = NULL;
    r = blame(inquiry, subject, span, incident->extra / span_seconds(span), incident, &first);
    if (r < 0 || !cgroup)
        return r;
    /* Each cgroup above the cause shows its burst too. */
    if (first && cgroup_is_above(cgroup, first->target) && incident_culprit(incident)) {
        cgroup = first->target;
        incident->levels = first->levels;
    }
    return blame_name(incident, cgroup, &incident->cgroup, &incident->service);
}

Incident *describe_burst(const Watch *watch, const Subject *subject, const Target *cgroup, Span span) {
    const Timeline *timeline = &watch->reader.store->timeline;
    Tier tier = span.start_ns >= timeline_oldest_in(timeline, TIER_SAMPLES) ? TIER_SAMPLES : TIER_SECONDS;
    uint64_t first_second = timeline_search(timeline, TIER_SECONDS, span.start_ns - NS_PER_SECOND / 2);
    CLEANUP(inquiry_done)
    Inquiry inquiry = {.watch = watch,
                       .start_ns = span.start_ns,
                       .before = rows_before(timeline, TIER_SECONDS, first_second, USUAL_ROWS),
                       .during = rows_in(timeline, tier, span)};
    if (inquiry.before.count == 0 || inquiry.during.count == 0)
        return NULL;
    CLEANUP(incident_free) Incident *incident = describe_begin(INCIDENT_BURST, subject, timeline, span);
    if (!incident || measure(&inquiry, subject, cgroup, span, incident) < 0)
        return NULL;
    describe_size(incident, subject);
    return TAKE(incident);
}
