#include "daemon/incidents/steps.h"

#include <math.h>

#include "daemon/incidents/blame.h"
#include "daemon/incidents/describe.h"
#include "daemon/incidents/routine.h"

enum {
    /* A series is tried once in so many rows of seconds, in each tier. A step can be found for six blocks. */
    TURN_OF_SECONDS = 5,
    TURN_OF_MINUTES = 120,
    MOST_TRIES_A_ROW = 24,
};

/* After this, it is the new usual. */
static const uint64_t LONGEST_NS = NS_PER_HOUR;
/* How often listeners hear that it goes on. */
static const uint64_t TELL_EVERY_NS = NS_PER_MINUTE;

/* Where between the old level and the new a value is, from 0 to 1. */
static double progress_of(double value, double before, double after) {
    return fmin(fmax((value - before) / (after - before), 0), 1);
}

/* The start of the row, in the blocks on both sides of the split, from which on it is nearer to the new level. */
static uint64_t find_start(const Watch *watch, const Alarm *alarm) {
    const Timeline *timeline = &watch->reader.store->timeline;
    RowRun rows = blocks_rows(&alarm->blocks, alarm->step.first - 1, 2);
    uint64_t best = rows.first + rows.count / 2;
    double votes = 0, most_votes = -INFINITY;
    for (uint64_t row = rows.first + rows.count; row-- > rows.first;) {
        RowRun one = {rows.tier, row, 1};
        double value = read_rows(&watch->reader, alarm->subject, place_of_target(alarm->target), one).value;
        votes += progress_of(value, alarm->step.before, alarm->step.after) - 0.5;
        if (votes > most_votes) {
            most_votes = votes;
            best = row;
        }
    }
    return timeline_kept_span(timeline, rows.tier, best).start_ns;
}

static bool raises_alarm(const Watch *watch, Alarm *alarm) {
    const Blocks *blocks = &alarm->blocks;
    double values[STEP_MOST_BLOCKS], factor = step_factor(alarm->subject, alarm->target);
    /* Most series fail on the latest blocks alone, which are far fewer. */
    size_t latest = blocks->count - STEP_FEWEST_BLOCKS;
    blocks_read(blocks, watch, alarm->subject, alarm->target, latest, false, values);
    if (!step_is_possible(values + latest, factor))
        return false;
    blocks_read(blocks, watch, alarm->subject, alarm->target, 0, false, values);
    if (!step_find(values, blocks->count, factor, &alarm->step) ||
        blocks_have_edge_at(blocks, watch, alarm->target, alarm->step.first))
        return false;
    alarm->start_ns = find_start(watch, alarm);
    return true;
}

/* Its size and its parts grow with it. */
static void set_end(Incident *incident, int64_t end_us) {
    double growth = (double)(end_us - incident->start_us) / (double)MAX(incident->end_us - incident->start_us, 1);
    if (growth <= 0)
        return;
    incident->size *= size_of_length(growth);
    incident->extra *= growth;
    incident->end_us = end_us;
}

static void tell_with_parts(Incidents *incidents, Incident *step, IncidentNews news) {
    INCIDENTS_EACH(part, incidents) {
        if (part->part_of != step->id || !part->ongoing)
            continue;
        set_end(part, step->end_us);
        part->ongoing = step->ongoing;
        part->lasting = step->lasting;
        incidents_tell(incidents, part, news);
    }
    incidents_tell(incidents, step, news);
}

static void end(OpenStep *step, Incidents *incidents, bool lasts) {
    step->incident->ongoing = false;
    step->incident->lasting = lasts;
    tell_with_parts(incidents, step->incident, INCIDENT_ENDED);
    routine_thin_out(incidents, step->incident);
    *step = (OpenStep){0};
}

static OpenStep *make_room(Steps *steps, Incidents *incidents) {
    OpenStep *oldest = steps->open;
    for (OpenStep *step = steps->open; step < steps->open + MOST_OPEN_STEPS; step++) {
        if (!step->incident)
            return step;
        if (step->start_ns < oldest->start_ns)
            oldest = step;
    }
    end(oldest, incidents, true);
    return oldest;
}

static const char *copy_text(Arena *arena, const char *text, bool *failed) {
    const char *copy = text ? arena_strdup(arena, text) : NULL;
    *failed |= text && !copy;
    return copy;
}

/* A storm of context switches turns attribution off within seconds, so only the burst that began it has a cause. */
static void take_causes_of_beginning(const Incidents *incidents, Incident *step, int64_t within_us) {
    INCIDENTS_EACH(burst, incidents) {
        if (step->causes.count > 0 || !burst_is_beginning_of(burst, step, within_us))
            continue;
        LIST_EACH(cause, burst->causes) {
            const char **texts[] = {&cause.cgroup, &cause.service, &cause.pod, &cause.process, &cause.cpus};
            bool failed = false;
            for (size_t i = 0; i < ELEMENTS(texts); i++)
                *texts[i] = copy_text(&step->arena, *texts[i], &failed);
            if (failed || !LIST_APPEND(&step->arena, step->causes, cause))
                return;
        }
    }
}

static void begin(Steps *steps, Bursts *bursts, Watch *watch, Incidents *incidents, const Alarm *alarm) {
    const Timeline *timeline = &watch->reader.store->timeline;
    CLEANUP(incident_free) Incident *incident = describe_step(watch, alarm, ++steps->last_mark);
    if (!incident)
        return;
    uint64_t block_ns = span_ns(timeline_run_span(timeline, blocks_rows(&alarm->blocks, alarm->step.first, 1)));
    int64_t within_us = (int64_t)(2 * block_ns / NS_PER_US);
    if (!incident->attributed)
        take_causes_of_beginning(incidents, incident, within_us);
    routine_judge(incidents, watch, incident, false);
    OpenStep *step = make_room(steps, incidents);
    if (incidents_add(incidents, incident, timeline_wall_us(timeline, timeline->end_ns)) < 0)
        return;
    *step = (OpenStep){.incident = TAKE(incident),
                       .start_ns = alarm->start_ns,
                       .told_ns = timeline->end_ns,
                       .mark = steps->last_mark,
                       .needed_seconds = 2.5 * (double)block_ns / NS_PER_SECOND};
    bursts_join_step(bursts, watch, incidents, step->incident, within_us);
}

static bool is_worth_trying(const Watch *watch, const Subject *subject, const Target *target, Tier tier) {
    if (target && !watch_cgroup(watch, target))
        return false;
    /* The habits forget within minutes. */
    const Habit *habit = watch_habit(watch, subject, place_of_target(target));
    if (tier == TIER_SECONDS && !habit_has_shifted(habit, step_factor(subject, target)))
        return false;
    return watch_matters(watch, subject, target);
}

/* Series are numbered by place and then by subject, with the machine as place 0. Each row has a share of them, so that
 * the work is spread evenly. Returns whether one has raised the alarm. */
static bool search(Steps *steps, const Watch *watch, Tier tier, size_t turn, Alarm *alarm) {
    const Store *store = watch->reader.store;
    size_t subject_count = watch->subjects.list.count, all = (1 + store->targets.capacity) * subject_count, tries = 0;
    size_t *next = &steps->next_series[tier];
    for (size_t left = (all + turn - 1) / turn; left > 0 && tries < MOST_TRIES_A_ROW; left--) {
        *next = (*next + 1) % all;
        size_t place = *next / subject_count;
        alarm->subject = watch->subjects.list.items[*next % subject_count];
        alarm->target = place > 0 ? store->targets.by_number[place - 1] : NULL;
        if ((place > 0 && !alarm->target) || !is_worth_trying(watch, alarm->subject, alarm->target, tier))
            continue;
        tries++;
        if (raises_alarm(watch, alarm))
            return true;
    }
    return false;
}

static void note_return(const OpenStep *step, Watch *watch, uint64_t time_ns) {
    edges_add(&watch->machine_edges, time_ns);
    for (size_t i = 0; i < watch->cgroup_count; i++)
        if (watch->cgroups[i].name && watch->cgroups[i].step_id == step->mark)
            edges_add(&watch->cgroups[i].edges, time_ns);
}

/* How far it still is at the new level in this row: NAN in a gap, and negative when that can no longer be told. It goes
 * by the cause where there is one, which the rest of the machine's load does not blur. */
static double progress_in(const Watch *watch, const Incident *step, uint64_t row) {
    const Cause *cause = cause_to_follow(step);
    const char *cgroup = cause ? cause->cgroup : step->cgroup;
    const Levels *levels = cause ? &cause->levels : &step->levels;
    const Subject *subject = subjects_named(&watch->subjects, step->event);
    const Target *target = cgroup ? targets_find(&watch->reader.store->targets, TARGET_KIND_CGROUP, cgroup) : NULL;
    if (!subject || (cgroup && (!target || subject->of_cgroups.input_count == 0)))
        return -1;
    if (target && !subject->is_rate && !target_is_alive(target))
        return -1;
    const RowRun run = {TIER_SECONDS, row, 1};
    double value = read_rows(&watch->reader, subject, place_of_target(target), run).value;
    /* Attribution can be off while the machine is counted. */
    if (isnan(value) && !step->cgroup) {
        value = read_rows(&watch->reader, subject, PLACE_MACHINE, run).value;
        levels = &step->levels;
    }
    return isnan(value) ? NAN : progress_of(value, levels->before, levels->after);
}

static void follow(OpenStep *step, Bursts *bursts, Watch *watch, Incidents *incidents, uint64_t row) {
    const Timeline *timeline = &watch->reader.store->timeline;
    Span span = timeline_kept_span(timeline, TIER_SECONDS, row);
    double progress = progress_in(watch, step->incident, row);
    if (progress < 0 || span.end_ns - step->start_ns > LONGEST_NS) {
        end(step, incidents, true);
        return;
    }
    if (isnan(progress))
        return;

    if (step->back_seconds <= 0)
        step->back_since_ns = span.start_ns;
    step->back_seconds = fmax(step->back_seconds + (1 - 2 * progress) * span_seconds(span), 0);
    if (step->back_seconds <= 0)
        set_end(step->incident, timeline_wall_us(timeline, span.end_ns));
    if (step->back_seconds >= step->needed_seconds) {
        note_return(step, watch, step->back_since_ns);
        bursts_join_recovery(bursts, watch, incidents, step->incident);
        end(step, incidents, false);
    } else if (span.end_ns >= step->told_ns + TELL_EVERY_NS) {
        step->told_ns = span.end_ns;
        tell_with_parts(incidents, step->incident, INCIDENT_CHANGED);
    }
}

void steps_advance(Steps *steps, Bursts *bursts, Watch *watch, Incidents *incidents, uint64_t row) {
    const Timeline *timeline = &watch->reader.store->timeline;
    for (size_t i = 0; i < MOST_OPEN_STEPS; i++)
        if (steps->open[i].incident)
            follow(&steps->open[i], bursts, watch, incidents, row);

    double row_seconds = span_seconds(timeline_kept_span(timeline, TIER_SECONDS, row));
    for (Tier tier = TIER_SECONDS; tier < TIER_COUNT; tier++) {
        uint64_t end_row = tier == TIER_SECONDS ? row + 1 : timeline->spans[tier].next;
        Alarm alarm = {.blocks = blocks_ending_at(timeline, tier, end_row)};
        double turn = (tier == TIER_SECONDS ? TURN_OF_SECONDS : TURN_OF_MINUTES) / fmax(round(row_seconds), 1);
        if (alarm.blocks.count >= STEP_FEWEST_BLOCKS && search(steps, watch, tier, (size_t)fmax(turn, 1), &alarm))
            begin(steps, bursts, watch, incidents, &alarm);
    }
}

void steps_done(Steps *steps, Incidents *incidents) {
    for (size_t i = 0; i < MOST_OPEN_STEPS; i++)
        if (steps->open[i].incident)
            end(&steps->open[i], incidents, true);
}
