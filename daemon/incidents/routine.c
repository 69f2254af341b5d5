#include "daemon/incidents/routine.h"

#include <math.h>

#include "common/base/text.h"
#include "daemon/incidents/past-day.h"

enum {
    /* The third of a kind is routine. */
    REPEATS_OF_ROUTINE = 2,
    /* So is what this many other services have done, as on a machine that runs ever new jobs. */
    CAUSES_OF_ROUTINE = 5,
    MOST_ALIKE_KEPT = 24,
};

/* A little over a day, so that a daily job meets its last run. */
static const int64_t MEMORY_US = 25 * (int64_t)(NS_PER_HOUR / NS_PER_US);

static const char *cause_of(const Incident *incident) {
    return incident->causes.count > 0 ? incident->causes.items[0].cgroup : "";
}

/* In its cause if it has one, where the rest of the machine's noise is not in it. */
static double height_of(const Incident *incident, bool by_peak) {
    const Levels *levels = incident->causes.count > 0 ? &incident->causes.items[0].levels : &incident->levels;
    return (by_peak && !isnan(levels->peak) ? levels->peak : levels->after) - levels->before;
}

static bool is_same_sort(const Incident *earlier, const Incident *incident) {
    return earlier->id != incident->id && !earlier->part_of && text_equal(earlier->event, incident->event);
}

/* Whether it was at least about as large, in the same direction. A job of half a minute is a burst one time and a step
 * the next, so their kinds may differ, unless they are one and the same rise. */
static bool sets_precedent(const Incident *earlier, const Incident *incident) {
    if (!is_same_sort(earlier, incident) || earlier->end_us < incident->start_us - MEMORY_US)
        return false;
    bool overlap = earlier->start_us < incident->end_us && incident->start_us < earlier->end_us;
    if (overlap && earlier->kind != incident->kind)
        return false;
    bool are_bursts = earlier->kind == INCIDENT_BURST && incident->kind == INCIDENT_BURST;
    /* A step's length is not known when it begins. */
    bool are_steps = earlier->kind == INCIDENT_STEP && incident->kind == INCIDENT_STEP;
    bool lasted = are_steps || incident_seconds(earlier) + 1 >= incident_seconds(incident) / 4;
    return lasted && height_of(earlier, are_bursts) / height_of(incident, are_bursts) >= 0.5;
}

static bool is_among(const char *const *names, size_t count, const char *name) {
    for (size_t i = 0; i < count; i++)
        if (text_equal(names[i], name))
            return true;
    return false;
}

void routine_judge(const Incidents *incidents, const Watch *watch, Incident *incident, bool is_small) {
    const char *causes[CAUSES_OF_ROUTINE];
    size_t cause_count = 0;
    incident->repeats = 0;
    INCIDENTS_EACH(earlier, incidents) {
        if (!sets_precedent(earlier, incident))
            continue;
        if (text_equal(cause_of(earlier), cause_of(incident)))
            incident->repeats++;
        else if (cause_count < CAUSES_OF_ROUTINE && !is_among(causes, cause_count, cause_of(earlier)))
            causes[cause_count++] = cause_of(earlier);
    }

    bool harms = incident->victims.count > 0;
    bool recurs = incident->repeats >= REPEATS_OF_ROUTINE;
    bool is_common = is_small || cause_count == CAUSES_OF_ROUTINE;
    /* A lasting harm is news every time. */
    if (harms)
        incident->routine = recurs && incident->kind == INCIDENT_BURST;
    else
        incident->routine = recurs || is_common ||
                            past_day_has_the_like(&watch->reader, &watch->subjects, incident, incident->start_us);
}

static bool is_routine_in_hindsight(const Incidents *incidents, const Watch *watch, const Incident *incident) {
    size_t others = 0;
    INCIDENTS_EACH(other, incidents)
        others += sets_precedent(other, incident) && text_equal(cause_of(other), cause_of(incident));
    return others >= REPEATS_OF_ROUTINE ||
           past_day_has_the_like(&watch->reader, &watch->subjects, incident, incidents->examined_until_us);
}

void routine_review(Incidents *incidents, const Watch *watch, int64_t since_us) {
    INCIDENTS_EACH(incident, incidents) {
        if (incident->routine || incident->ongoing || incident->part_of || incident->victims.count > 0 ||
            incident->start_us < since_us || !is_routine_in_hindsight(incidents, watch, incident))
            continue;
        INCIDENTS_EACH(each, incidents) {
            if (each == incident || each->part_of == incident->id) {
                each->routine = true;
                incidents_tell(incidents, each, INCIDENT_CHANGED);
            }
        }
    }
}

void routine_thin_out(Incidents *incidents, const Incident *incident) {
    Incident *oldest = NULL;
    size_t alike = 0;
    INCIDENTS_EACH(other, incidents) {
        if (!other->routine || other->ongoing || other->kind != incident->kind || !is_same_sort(other, incident) ||
            !text_equal(cause_of(other), cause_of(incident)))
            continue;
        if (alike++ == 0)
            oldest = other;
    }
    if (alike >= MOST_ALIKE_KEPT)
        incidents_supersede(incidents, oldest);
}
