#include "daemon/incidents/bursts.h"

#include <math.h>

#include "common/base/text.h"
#include "daemon/incidents/describe.h"
#include "daemon/incidents/routine.h"

/* A sample belongs to a burst when it rises by this share of the burst's rise. */
static const double BELONGING_SHARE = 0.25;
/* A step has been found by then, if it is one. */
static const uint64_t LONGEST_NS = 55 * NS_PER_SECOND;
/* A burst is small unless it lifts the machine, or the busiest CPU, this far above its usual peak. */
static const double MACHINE_FACTOR = 1.5, HOTTEST_FACTOR = 4;

static double rise_in(const Watch *watch, const Subject *subject, const Spike *spike, Tier tier, uint64_t row) {
    if (!timeline_span(&watch->reader.store->timeline, tier, row))
        return NAN;
    return read_rows(&watch->reader, subject, spike->place, (RowRun){tier, row, 1}).peak - spike->usual_peak;
}

/* A burst mostly begins and ends inside a sample, which is then raised only a little. */
static bool is_fringe(const Watch *watch, const Subject *subject, const Spike *spike, uint64_t sample) {
    double rise = rise_in(watch, subject, spike, TIER_SAMPLES, sample);
    return rise > spike->rise / 100 && rise > (BURST_FACTOR - 1) * spike->usual_peak;
}

/* The samples of a row of seconds that belong to the spike. */
static Span locate(const Watch *watch, const Subject *subject, const Spike *spike, uint64_t row) {
    const Timeline *timeline = &watch->reader.store->timeline;
    Span second = timeline_kept_span(timeline, TIER_SECONDS, row);
    RowRun samples = rows_in(timeline, TIER_SAMPLES, second);
    uint64_t first = UINT64_MAX, last = 0;
    for (uint64_t sample = samples.first; sample < samples.first + samples.count; sample++) {
        if (rise_in(watch, subject, spike, TIER_SAMPLES, sample) >= BELONGING_SHARE * spike->rise) {
            first = MIN(first, sample);
            last = sample;
        }
    }
    if (first > last)
        return second;
    if (is_fringe(watch, subject, spike, first - 1))
        first--;
    if (is_fringe(watch, subject, spike, last + 1))
        last++;
    return timeline_run_span(timeline, (RowRun){TIER_SAMPLES, first, last + 1 - first});
}

static bool is_small(const OpenBurst *burst, const Watch *watch, const Subject *subject) {
    RowRun rows = seconds_around(&watch->reader.store->timeline, burst->span);
    double machine_peak = read_rows(&watch->reader, subject, PLACE_MACHINE, rows).peak;
    /* With nothing to hold it against, as for an event that is counted for cgroups alone, it is not. */
    if (!(machine_peak < MACHINE_FACTOR * burst->machine_peak))
        return false;
    const Spike *spike = &burst->spike;
    return !spike->place.is_cpu || spike->usual_peak + spike->rise < HOTTEST_FACTOR * burst->hottest_peak;
}

static Incident *describe(OpenBurst *burst, const Watch *watch, const Incidents *incidents, const Subject *subject) {
    Incident *incident = describe_burst(watch, subject, burst->spike.place.target, burst->span);
    if (!incident)
        return NULL;
    incident->id = burst->incident ? burst->incident->id : 0;
    routine_judge(incidents, watch, incident, is_small(burst, watch, subject));
    burst->described_ns = span_ns(burst->span);
    return incident;
}

static void take_spike(OpenBurst *burst, const Spike *spike) {
    target_name_unref(burst->cgroup);
    burst->cgroup = spike->place.target ? target_name_ref(spike->place.target->name) : NULL;
    burst->spike = *spike;
}

static void let_go(OpenBurst *burst) {
    target_name_unref(burst->cgroup);
    *burst = (OpenBurst){0};
}

static void begin(OpenBurst *burst, const Watch *watch, Incidents *incidents, const Subject *subject, uint64_t row) {
    const Timeline *timeline = &watch->reader.store->timeline;
    const WatchedSubject *watched = &watch->watched[subject->index];
    *burst = (OpenBurst){.span = locate(watch, subject, &watched->spike, row),
                         .machine_peak = watched->machine.usual_peak,
                         .hottest_peak = watched->hottest.usual_peak};
    /* The last burst has taken the first sample of this row as its fringe. */
    if (burst->span.end_ns <= watched->burst_until_ns)
        return;
    /* Most spikes on an idle machine are a handful of events, and those need no closer look. */
    if (!subject->unit[0] && watched->spike.rise * span_seconds(burst->span) < INCIDENT_FEWEST_EVENTS / 2.0)
        return;
    take_spike(burst, &watched->spike);
    CLEANUP(incident_free) Incident *incident = describe(burst, watch, incidents, subject);
    if (incident && incidents_add(incidents, incident, timeline_wall_us(timeline, timeline->end_ns)) >= 0)
        burst->incident = TAKE(incident);
    else
        let_go(burst);
}

/* Without memory, the last description stands. */
static bool revise(OpenBurst *burst, const Watch *watch, const Incidents *incidents, const Subject *subject) {
    Incident *newer = span_ns(burst->span) > burst->described_ns ? describe(burst, watch, incidents, subject) : NULL;
    if (newer)
        incidents_revise(burst->incident, newer);
    return newer != NULL;
}

static void end(OpenBurst *burst, Incidents *incidents) {
    burst->incident->ongoing = false;
    incidents_tell(incidents, burst->incident, INCIDENT_ENDED);
    routine_thin_out(incidents, burst->incident);
    let_go(burst);
}

/* Beside a far higher spike, what came before is that one's fringe or else another burst. */
static bool is_beginning_of(const OpenBurst *burst, const Watch *watch, const Subject *subject, const Spike *spike,
                            uint64_t row) {
    const Timeline *timeline = &watch->reader.store->timeline;
    return rows_in(timeline, TIER_SAMPLES, burst->span).count <= 2 &&
           locate(watch, subject, spike, row).start_ns <= burst->span.end_ns;
}

/* Returns whether it goes on in this row. */
static bool extend(OpenBurst *burst, const Watch *watch, const Subject *subject, uint64_t row) {
    const Spike *spike = &watch->watched[subject->index].spike;
    double least_rise = BELONGING_SHARE * burst->spike.rise;
    if (spike->rise * BELONGING_SHARE > burst->spike.rise && !is_beginning_of(burst, watch, subject, spike, row))
        return false;
    if (spike->rise > burst->spike.rise)
        take_spike(burst, spike);
    else if (rise_in(watch, subject, &burst->spike, TIER_SECONDS, row) >= least_rise)
        spike = &burst->spike;
    else if (spike->rise < least_rise)
        return false;
    burst->span.end_ns = MAX(burst->span.end_ns, locate(watch, subject, spike, row).end_ns);
    return true;
}

static void follow(OpenBurst *burst, Watch *watch, Incidents *incidents, uint64_t row) {
    const Subject *subject = subjects_named(&watch->subjects, burst->incident->event);
    Place *place = &burst->spike.place;
    if (burst->cgroup)
        place->target = targets_find(&watch->reader.store->targets, TARGET_KIND_CGROUP, burst->cgroup->id);
    if (!subject || !subject->is_rate || (burst->cgroup && !place->target)) {
        end(burst, incidents);
        return;
    }

    bool goes_on = extend(burst, watch, subject, row);
    if (goes_on && span_ns(burst->span) < LONGEST_NS) {
        if (span_ns(burst->span) >= 2 * burst->described_ns && revise(burst, watch, incidents, subject))
            incidents_tell(incidents, burst->incident, INCIDENT_CHANGED);
        return;
    }
    revise(burst, watch, incidents, subject);
    burst->incident->lasting = goes_on;
    watch->watched[subject->index].burst_until_ns = burst->span.end_ns;
    end(burst, incidents);
    if (goes_on)
        watch_accept_levels(watch, subject);
}

static OpenBurst *place_for(Bursts *bursts, const Subject *subject) {
    OpenBurst *free_place = NULL;
    for (OpenBurst *burst = bursts->open; burst < bursts->open + MOST_OPEN_BURSTS; burst++) {
        if (burst->incident && text_equal(burst->incident->event, subject->name))
            return NULL;
        if (!burst->incident && !free_place)
            free_place = burst;
    }
    return free_place;
}

void bursts_advance(Bursts *bursts, Watch *watch, Incidents *incidents, uint64_t row) {
    for (size_t i = 0; i < MOST_OPEN_BURSTS; i++)
        if (bursts->open[i].incident)
            follow(&bursts->open[i], watch, incidents, row);
    LIST_EACH(subject, watch->subjects.list) {
        OpenBurst *burst = watch->watched[subject->index].spike.rise > 0 ? place_for(bursts, subject) : NULL;
        if (burst)
            begin(burst, watch, incidents, subject, row);
    }
}

static bool has_same_cause(const Incident *one, const Incident *other) {
    return one->causes.count > 0 && other->causes.count > 0 &&
           text_equal(one->causes.items[0].cgroup, other->causes.items[0].cgroup);
}

static bool is_open(const Bursts *bursts, const Incident *incident) {
    for (size_t i = 0; i < MOST_OPEN_BURSTS; i++)
        if (bursts->open[i].incident == incident)
            return true;
    return false;
}

bool burst_is_beginning_of(const Incident *burst, const Incident *step, int64_t within_us) {
    bool has_lasted = burst->ongoing || incident_seconds(burst) >= incident_seconds(step) / 2;
    return burst->kind == INCIDENT_BURST && has_lasted && step->levels.after > step->levels.before &&
           text_equal(burst->event, step->event) && llabs(burst->start_us - step->start_us) <= within_us;
}

static bool is_part(const Incident *burst, const Incident *step, int64_t within_us) {
    if (burst->kind != INCIDENT_BURST || burst->part_of || burst->start_us < step->start_us - within_us)
        return false;
    bool has_lasted = burst->lasting || burst->ongoing;
    if ((has_lasted && burst->start_us <= step->start_us + within_us) || burst_is_beginning_of(burst, step, within_us))
        return true;
    /* A noisy step is a row of short bursts at first. One that dwarfs the step is something else. */
    return has_same_cause(burst, step) && burst->size <= step->size;
}

void bursts_join_step(Bursts *bursts, Watch *watch, Incidents *incidents, const Incident *step, int64_t within_us) {
    for (OpenBurst *burst = bursts->open; burst < bursts->open + MOST_OPEN_BURSTS; burst++) {
        if (!burst->incident || !is_part(burst->incident, step, within_us))
            continue;
        const Subject *subject = subjects_named(&watch->subjects, burst->incident->event);
        revise(burst, watch, incidents, subject);
        /* A closer look may have changed its cause. */
        if (!is_part(burst->incident, step, within_us))
            continue;
        watch_accept_levels(watch, subject);
        let_go(burst);
    }
    INCIDENTS_EACH(incident, incidents) {
        if (!is_part(incident, step, within_us) || is_open(bursts, incident))
            continue;
        incident->part_of = step->id;
        incident->routine = step->routine;
        incidents_tell(incidents, incident, INCIDENT_CHANGED);
    }
}

void bursts_join_recovery(Bursts *bursts, Watch *watch, Incidents *incidents, const Incident *step) {
    const int64_t within_us = 3 * (int64_t)(NS_PER_SECOND / NS_PER_US);
    for (OpenBurst *burst = bursts->open; burst < bursts->open + MOST_OPEN_BURSTS; burst++) {
        const Subject *subject = burst->incident ? subjects_named(&watch->subjects, burst->incident->event) : NULL;
        if (!subject || !subject->is_work || llabs(burst->incident->start_us - step->end_us) > within_us)
            continue;
        burst->incident->part_of = step->id;
        watch_accept_levels(watch, subject);
        end(burst, incidents);
    }
}

void bursts_done(Bursts *bursts, Incidents *incidents) {
    for (size_t i = 0; i < MOST_OPEN_BURSTS; i++)
        if (bursts->open[i].incident)
            end(&bursts->open[i], incidents);
}
