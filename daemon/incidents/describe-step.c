/* One cause moves many series at once: its own rates, the machine's, and the ratios of its victims. They become one
 * incident, whose event is the one that says the most about the cause. */

#include <math.h>

#include "daemon/incidents/blame.h"
#include "daemon/incidents/describe.h"
#include "daemon/incidents/whereabouts.h"

enum {
    /* These bound the time that one step takes from a tick. */
    PAST_BLOCKS = 48,
    MOST_SERIES_TRIED = 512,
};

/* Another series has pointed at the time, so less is asked of these than of an alarm. */
static const double CLEAR_MARGIN = 1.5, FAINT_MARGIN = 1, FAINT_FACTOR = 1.1;

static bool came_or_went(const Target *target, Span span) {
    uint64_t lived_ns = spans_overlap_ns(&target->lives, span);
    return lived_ns > 0 && lived_ns < span_ns(span);
}

static bool may_have_stepped(const Watch *watch, const Alarm *alarm, const Subject *subject, const Target *target) {
    if (subject == alarm->subject && target == alarm->target)
        return true;
    if (!watch_matters(watch, subject, target) || blocks_have_edge_at(&alarm->blocks, watch, target, alarm->step.first))
        return false;
    if (!target || alarm->blocks.tier == TIER_MINUTES)
        return true;
    size_t first = alarm->step.first - STEP_SIDE;
    RowRun around = blocks_rows(&alarm->blocks, first, alarm->blocks.count - first);
    return habit_has_shifted(watch_habit(watch, subject, place_of_target(target)), FAINT_FACTOR) ||
           came_or_went(target, timeline_run_span(&watch->reader.store->timeline, around));
}

static bool add_shift(Inquiry *inquiry, const Alarm *alarm, const Subject *subject, const Target *target) {
    const Blocks *blocks = &alarm->blocks;
    double values[STEP_MOST_BLOCKS];
    size_t skipped = alarm->step.first - MIN(alarm->step.first, PAST_BLOCKS);
    Step step = alarm->step;
    if (subject != alarm->subject || target != alarm->target) {
        blocks_read(blocks, inquiry->watch, subject, target, skipped, subject->is_rate, values);
        if (!step_measure(values + skipped, blocks->count - skipped, step.first - skipped, &step) ||
            !step_stands_out(&step, FAINT_FACTOR, FAINT_MARGIN))
            return true;
    }
    Shift shift = {subject,
                   target,
                   {step.before, step.after, NAN},
                   .is_clear = step_stands_out(&step, step_factor(subject, target), CLEAR_MARGIN)};
    return LIST_APPEND(&inquiry->arena, inquiry->shifts, shift);
}

/* Rates come first, as they hold the cause. */
static bool gather_shifts(Inquiry *inquiry, const Alarm *alarm) {
    const Watch *watch = inquiry->watch;
    size_t tried = 0;
    for (int of_rates = 1; of_rates >= 0; of_rates--) {
        LIST_EACH(subject, watch->subjects.list) {
            if (subject->is_rate != of_rates)
                continue;
            if (may_have_stepped(watch, alarm, subject, NULL) && !add_shift(inquiry, alarm, subject, NULL))
                return false;
            WATCHED_CGROUPS_EACH(target, watch) {
                bool has_time = tried < MOST_SERIES_TRIED || target == alarm->target;
                if (!has_time || !may_have_stepped(watch, alarm, subject, target))
                    continue;
                tried++;
                if (!add_shift(inquiry, alarm, subject, target))
                    return false;
            }
        }
    }
    inquiry_sort_out(inquiry);
    return true;
}

static double change_of(const Shift *shift) {
    return shift->levels.after - shift->levels.before;
}

static bool is_counted_in_cgroups(const Inquiry *inquiry, const Shift *machine) {
    double explained = 0;
    LIST_EACH(shift, inquiry->shifts)
        if (shift.target && shift.subject == machine->subject)
            explained += shift.own;
    return explained / change_of(machine) >= 0.5;
}

/* How much a rate's shift says about the cause, or 0 if it is no headline. */
static double interest_of(const Inquiry *inquiry, const Shift *shift, bool anyone_suffers) {
    const Subject *subject = shift->subject;
    const Shift *machine = inquiry_shift(inquiry, subject, NULL);
    bool is_clear = shift->is_clear || (machine && machine->is_clear && change_of(machine) * shift->own > 0);
    if (!subject->is_rate || !is_clear || (!shift->target && is_counted_in_cgroups(inquiry, shift)))
        return 0;
    /* What its cgroups inside leave is mostly their noise. And one that got slower does less work as a result. */
    if (shift->own / change_of(shift) < 0.5 || (shift->is_passive && subject->is_work))
        return 0;

    double usual = watch_habit(inquiry->watch, subject, PLACE_MACHINE)->usual_mean;
    double interest = fabs(shift->own) / (usual + fabs(shift->own));
    if (subject->is_work)
        interest *= 0.25;
    if (shift->own < 0)
        interest *= 0.5;
    if (shift->is_passive)
        interest *= 0.3;
    /* Of all that a neighbour does, this is what reaches other cores. */
    if (anyone_suffers && (strstr(subject->name, "l3-") || strstr(subject->name, "LLC-")))
        interest *= 4;
    return interest;
}

static double interest_of_ratio(const Inquiry *inquiry, const Shift *shift) {
    if (shift->subject->is_rate || !shift->is_clear || (shift->target && !inquiry_is_innermost(inquiry, shift->target)))
        return 0;
    double proportion = fabs(change_of(shift)) / fmax(fabs(shift->levels.before), fabs(shift->levels.after));
    return proportion + (shift->subject->is_speed ? 1 : 0) + (shift->target ? 2 : 0);
}

static const Shift *choose_headline(const Inquiry *inquiry, const Alarm *alarm) {
    const Shift *shifts = inquiry->shifts.items, *best = NULL;
    bool anyone_suffers = false;
    LIST_EACH(shift, inquiry->shifts)
        anyone_suffers |= shift.is_passive;
    double highest = 0;
    for (int of_rates = 1; of_rates >= 0 && !best; of_rates--) {
        for (const Shift *shift = shifts; shift < shifts + inquiry->shifts.count; shift++) {
            double interest =
                of_rates ? interest_of(inquiry, shift, anyone_suffers) : interest_of_ratio(inquiry, shift);
            if (interest > highest) {
                highest = interest;
                best = shift;
            }
        }
    }
    return best ? best : inquiry_shift(inquiry, alarm->subject, alarm->target);
}

static int set_place(Incident *incident, const Shift *shift) {
    incident->levels = shift->levels;
    return shift->target ? blame_name(incident, shift->target, &incident->cgroup, &incident->service) : 0;
}

static int tell_rate(const Inquiry *inquiry, const Shift *headline, Incident *incident, const Target **ret_cause) {
    const Subject *subject = headline->subject;
    const Shift *machine = inquiry_shift(inquiry, subject, NULL), *first = NULL;
    bool is_rise = change_of(headline) > 0;
    if (machine && (!machine->is_clear || (change_of(machine) > 0) != is_rise))
        machine = NULL;
    int r = blame_causes(inquiry, subject, is_rise, machine ? change_of(machine) : NAN, incident, &first);
    *ret_cause = first ? first->target : NULL;
    if (r >= 0)
        r = set_place(incident, machine ? machine : first ? first : headline);
    if (r >= 0)
        r = whereabouts_of_change(&inquiry->watch->reader, subject, inquiry->before, inquiry->during, is_rise,
                                  machine ? NULL : *ret_cause, incident);
    return r < 0 ? r : blame_victims(inquiry, *ret_cause, incident);
}

/* No rate has changed to account for it. If one cgroup alone shows it, that is where to look. */
static int tell_ratio(const Inquiry *inquiry, const Shift *headline, Incident *incident, const Target **ret_cause) {
    int r = set_place(incident, headline);
    if (r >= 0)
        r = blame_victims(inquiry, NULL, incident);
    if (r >= 0 && headline->target)
        r = whereabouts_of_cgroup(inquiry->watch->reader.store, headline->target, &incident->arena, &incident->cpus);
    *ret_cause = headline->target;
    if (r < 0 || !headline->target || incident->victims.count > 0)
        return r;
    return blame_add_cause(inquiry, headline, 1, incident);
}

static int add_change(Incident *incident, const Shift *shift) {
    Arena *arena = &incident->arena;
    Change change = {.event = arena_strdup(arena, shift->subject->name),
                     .unit = arena_strdup(arena, shift->subject->unit),
                     .is_rate = shift->subject->is_rate,
                     .before = shift->levels.before,
                     .after = shift->levels.after};
    if (!change.event || !change.unit ||
        (shift->target && blame_name(incident, shift->target, &change.cgroup, &change.service) < 0))
        return -ENOMEM;
    return LIST_APPEND(arena, incident->changes, change) ? 0 : -ENOMEM;
}

/* The other rates and the speed of the place that the incident is told of. Other ratios follow from the rates. */
static int add_changes(const Inquiry *inquiry, const Subject *told, const Target *place, Incident *incident) {
    LIST_EACH(shift, inquiry->shifts) {
        bool is_news = shift.subject != told && (shift.subject->is_rate || shift.subject->is_speed);
        if (!is_news || !shift.is_clear || shift.target != place || incident->changes.count == INCIDENT_MAX_CHANGES)
            continue;
        int r = add_change(incident, &shift);
        if (r < 0)
            return r;
    }
    return 0;
}

static void note_edges(Watch *watch, const Inquiry *inquiry, uint64_t time_ns, int64_t mark) {
    edges_add(&watch->machine_edges, time_ns);
    WATCHED_CGROUPS_EACH(target, watch) {
        bool has_changed = false;
        LIST_EACH(shift, inquiry->shifts)
            has_changed |= shift.target == target || cgroup_is_above(target, shift.target);
        if (has_changed) {
            edges_add(&watch_cgroup(watch, target)->edges, time_ns);
            watch_cgroup(watch, target)->step_id = mark;
        }
    }
}

static void add_readings(const Inquiry *inquiry, const Subject *subject, const Target *place, Incident *incident) {
    const Reader *reader = &inquiry->watch->reader;
    Reading machine = read_rows(reader, subject, PLACE_MACHINE, inquiry->during);
    Reading own = place ? read_rows(reader, subject, place_of_target(place), inquiry->during) : machine;
    incident->levels.peak = own.peak;
    incident->estimated = own.is_estimate;
    incident->machine = incident->levels;
    if (place)
        incident->machine =
            (Levels){read_usual(reader, subject, PLACE_MACHINE, inquiry->before).mean, machine.value, machine.peak};
}

static bool was_mostly_unattributed(const Store *store, RowRun rows) {
    Span span = timeline_run_span(&store->timeline, rows);
    uint64_t outage_ns = 0;
    for (Gap gap = 0; gap < GAP_COUNT; gap++)
        outage_ns += spans_overlap_ns(&store->outages[gap], span);
    return outage_ns >= span_ns(span) / 2;
}

Incident *describe_step(Watch *watch, const Alarm *alarm, int64_t mark) {
    const Timeline *timeline = &watch->reader.store->timeline;
    const Blocks *blocks = &alarm->blocks;
    size_t first = alarm->step.first;
    /* The blocks on both sides of the split may hold some of either level. */
    CLEANUP(inquiry_done)
    Inquiry inquiry = {.watch = watch,
                       .start_ns = alarm->start_ns,
                       .before = blocks_rows(blocks, first - STEP_SIDE, STEP_SIDE - 1),
                       .during = blocks_rows(blocks, first + 1, STEP_SIDE - 1)};
    if (!gather_shifts(&inquiry, alarm))
        return NULL;

    const Shift *headline = choose_headline(&inquiry, alarm);
    const Subject *subject = headline->subject;
    const Target *cause = NULL;
    Span span = {alarm->start_ns, timeline_kept_span(timeline, blocks->tier, blocks->end_row - 1).end_ns};
    CLEANUP(incident_free) Incident *incident = describe_begin(INCIDENT_STEP, subject, timeline, span);
    if (!incident || (subject->is_rate ? tell_rate : tell_ratio)(&inquiry, headline, incident, &cause) < 0)
        return NULL;
    const Target *place = !incident->cgroup ? NULL : cause ? cause : headline->target;
    if (add_changes(&inquiry, subject, place, incident) < 0)
        return NULL;
    add_readings(&inquiry, subject, place, incident);
    const Store *store = watch->reader.store;
    if (incident->causes.count == 0 &&
        (was_mostly_unattributed(store, inquiry.before) || was_mostly_unattributed(store, inquiry.during)))
        incident->attributed = false;
    incident->extra = NAN;
    describe_size(incident, subject);
    note_edges(watch, &inquiry, alarm->start_ns, mark);
    return TAKE(incident);
}
