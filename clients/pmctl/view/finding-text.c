#include "clients/pmctl/view/finding-text.h"

#include <math.h>

#include "clients/pmctl/model/daemon-status.h"
#include "clients/pmctl/text/number.h"
#include "clients/pmctl/text/timestamp.h"
#include "common/base/text.h"

enum {
    FUNCTIONS_TOLD = 3
};

static const double SMALLEST_SHARE_TOLD = 0.05;

/* The sentences so far, and the one that is being written. */
typedef struct Story {
    Arena *arena;
    StringList sentences;
    Buffer text;
    bool failed;
} Story;

static void end_sentence(Story *story) {
    buffer_puts(&story->text, ".");
    const char *sentence = story->text.failed ? NULL : arena_strdup(story->arena, buffer_text(&story->text));
    story->failed |= !sentence || !LIST_APPEND(story->arena, story->sentences, sentence);
    buffer_clear(&story->text);
}

static SeriesInfo series_like(const char *unit, bool is_rate) {
    return (SeriesInfo){.unit = unit, .formula = is_rate ? NULL : ""};
}

const Levels *incident_told_levels(const Incident *incident) {
    bool is_by_cpu = incident->kind == INCIDENT_BURST && !incident->cgroup && incident->cpus;
    return is_by_cpu ? &incident->hottest : &incident->levels;
}

Quantity format_incident_value(const Incident *incident, double value) {
    SeriesInfo series = series_like(incident->unit, incident->is_rate);
    return format_series_value(&series, value);
}

Quantity format_incident_length(const Incident *incident) {
    int64_t length_us = incident->end_us - incident->start_us;
    int64_t precision_us = length_us < 10 * US_PER_SECOND   ? 10 * US_PER_MS
                           : length_us < 10 * US_PER_MINUTE ? US_PER_SECOND
                                                            : US_PER_MINUTE;
    return format_span(floor_to(length_us + precision_us / 2, precision_us));
}

static void put_value(Buffer *text, const SeriesInfo *series, double value, bool estimated) {
    buffer_puts(text, mark_estimate(format_series_value(series, value), estimated).text);
    series_append_unit(series, text);
}

static void put_from_to(Buffer *text, const SeriesInfo *series, double before, double after, bool estimated) {
    buffer_puts(text, "from ");
    put_value(text, series, before, estimated);
    buffer_puts(text, " to ");
    put_value(text, series, after, estimated);
}

static const char *verb_of(double before, double after) {
    return after < before ? "fell" : "rose";
}

/* " by 70%", " 12-fold", or nothing for a rise from zero. */
static void put_proportion(Buffer *text, double before, double after) {
    double factor = after / before;
    if (!isfinite(factor) || factor < 0 || factor >= 1000)
        return;
    if (factor < 3)
        buffer_printf(text, " by %.0f%%", 100 * fabs(factor - 1));
    else
        buffer_printf(text, " %.0f-fold", factor);
}

static const char *cpu_noun(const char *cpus) {
    return strpbrk(cpus, ",-") ? "CPUs" : "CPU";
}

static void tell_burst(Story *story, const Incident *burst) {
    Buffer *text = &story->text;
    SeriesInfo series = series_like(burst->unit, true);
    const Levels *levels = incident_told_levels(burst);
    buffer_printf(text, "%s had a burst", burst->event);
    if (burst->cgroup)
        buffer_printf(text, " in %s", burst->service);
    if (burst->cpus)
        buffer_printf(text, " on %s %s", cpu_noun(burst->cpus), burst->cpus);
    buffer_puts(text, ", ");
    put_from_to(text, &series, levels->before, levels->peak, burst->estimated);
    buffer_puts(text, " at its peak");
    if (levels == &burst->hottest && strpbrk(burst->cpus, ",-"))
        buffer_printf(text, " on CPU %jd", (intmax_t)burst->hottest_cpu);
    if (burst->extra > 0 && !burst->unit[0])
        buffer_printf(text, ": %s more than usual in all",
                      mark_estimate(format_number(burst->extra), burst->estimated).text);
    end_sentence(story);
}

static void tell_step(Story *story, const Incident *step) {
    Buffer *text = &story->text;
    SeriesInfo series = series_like(step->unit, step->is_rate);
    buffer_printf(text, "%s %s", step->event, verb_of(step->levels.before, step->levels.after));
    put_proportion(text, step->levels.before, step->levels.after);
    if (step->cgroup)
        buffer_printf(text, " in %s, ", step->service);
    else
        buffer_puts(text, " on the machine, ");
    put_from_to(text, &series, step->levels.before, step->levels.after, step->estimated);
    if (step->cpus)
        buffer_printf(text, ", most on %s %s", cpu_noun(step->cpus), step->cpus);
    end_sentence(story);
}

static void put_cause(Buffer *text, const Cause *cause) {
    buffer_puts(text, cause->service);
    if (cause->process && cause->process_count > 1)
        buffer_printf(text, " (process %s and %jd more of that name)", cause->process,
                      (intmax_t)cause->process_count - 1);
    else if (cause->process)
        buffer_printf(text, " (process %s)", cause->process);
    if (cause->started)
        buffer_puts(text, ", which had just started");
    else if (cause->ended)
        buffer_puts(text, ", which ended then");
}

static void tell_counted_causes(Story *story, const Incident *incident) {
    Buffer *text = &story->text;
    bool is_fall = incident->kind == INCIDENT_STEP && incident->levels.after < incident->levels.before;
    for (size_t i = 0; i < incident->causes.count; i++) {
        const Cause *cause = &incident->causes.items[i];
        if (i == 0)
            buffer_printf(text, "%.0f%% of the %s was counted in ", 100 * cause->share, is_fall ? "fall" : "rise");
        else
            buffer_printf(text, "; %.0f%% in ", 100 * cause->share);
        put_cause(text, cause);
    }
    end_sentence(story);
}

static void tell_causes(Story *story, const Incident *incident) {
    Buffer *text = &story->text;
    if (incident->causes.count > 0 && incident->is_rate) {
        tell_counted_causes(story, incident);
        if (!incident->attributed) {
            buffer_puts(text, "That is from its first seconds: after those, it was not counted by service");
            end_sentence(story);
        }
        return;
    }
    if (!incident->attributed)
        buffer_printf(text, "pmud could not see who did it: %s was not counted by service then", incident->event);
    else if (incident->causes.count > 0)
        buffer_printf(text, "The change is in %s, and no other service's counts rose then, so look there first",
                      incident->causes.items[0].service);
    else
        buffer_puts(text, "No counted service accounts for it");
    end_sentence(story);
}

static void put_function(Buffer *text, const HotFunction *function, const HotFunction *previous) {
    buffer_printf(text, "%.0f%% in %s", 100 * function->share, function->name);
    const char *slash = strrchr(function->object, '/');
    if (!previous || !text_equal(previous->process, function->process) ||
        !text_equal(previous->object, function->object))
        buffer_printf(text, " (%s, process %s)", slash ? slash + 1 : function->object, function->process);
}

static void tell_hotspots(Story *story, const IncidentHotspots *hotspots) {
    Buffer *text = &story->text;
    const HotFunction *functions = hotspots->functions.items;
    buffer_printf(text, "Sampled meanwhile, %s had its %s ", hotspots->service, hotspots->event);
    for (size_t i = 0; i < MIN(hotspots->functions.count, FUNCTIONS_TOLD); i++) {
        if (i > 0 && functions[i].share < SMALLEST_SHARE_TOLD)
            break;
        buffer_puts(text, i > 0 ? ", " : "");
        put_function(text, &functions[i], i > 0 ? &functions[i - 1] : NULL);
    }
    end_sentence(story);

    buffer_printf(
        text,
        "That is from %s samples, with %s lost, and includes its usual work; chance moves a share by up to %.1f points",
        format_count((double)hotspots->samples).text, format_count((double)hotspots->lost).text,
        100 * hotspots->margin);
    if (!hotspots->precise)
        buffer_puts(text, ", and the event has skid");
    end_sentence(story);
    LIST_EACH(note, hotspots->notes) {
        buffer_append(text, note, strlen(note) - text_ends_with(note, "."));
        end_sentence(story);
    }
}

static void tell_victim(Story *story, const Victim *victim, const Cause *cause) {
    static const char *const relations[] = {
        [SHARING_NOTHING] = "neither a core nor an L3", [SHARING_L3] = "an L3", [SHARING_CORE] = "a core"};
    Buffer *text = &story->text;
    SeriesInfo series = series_like(victim->unit, false);
    /* Only a fall is one of work done in a cycle. More misses need not cost time. */
    buffer_printf(text, "%s got %s at the same time: its %s %s ", victim->service,
                  victim->after < victim->before ? "slower" : "worse", victim->metric,
                  verb_of(victim->before, victim->after));
    put_from_to(text, &series, victim->before, victim->after, false);
    if (cause && victim->shares == SHARING_UNKNOWN)
        buffer_printf(text, ". pmud could not see whether it shares a core or an L3 with %s", cause->service);
    else if (cause)
        buffer_printf(text, ". It shares %s with %s", relations[victim->shares], cause->service);
    end_sentence(story);
}

static void tell_victims(Story *story, const Incident *incident) {
    const Cause *cause = incident->causes.count > 0 ? &incident->causes.items[0] : NULL;
    bool all_apart = true;
    LIST_EACH(victim, incident->victims) {
        tell_victim(story, &victim, cause);
        all_apart &= victim.shares == SHARING_NOTHING;
    }
    if (!cause || incident->victims.count == 0)
        return;
    buffer_printf(&story->text, "That %s %s is a coincidence in time, not proof", cause->service,
                  incident->victims.count == 1 ? "harmed it" : "harmed them");
    if (all_apart)
        buffer_puts(&story->text, ", and with no cache in common it may be chance");
    end_sentence(story);
}

static void tell_changes(Story *story, const Incident *incident) {
    Buffer *text = &story->text;
    for (size_t i = 0; i < incident->changes.count; i++) {
        const Change *change = &incident->changes.items[i];
        SeriesInfo series = series_like(change->unit, change->is_rate);
        buffer_printf(text, "%s%s %s %s %s ", i == 0 ? "With it, " : "; ", change->event, change->cgroup ? "in" : "on",
                      change->cgroup ? change->service : "the machine", verb_of(change->before, change->after));
        put_from_to(text, &series, change->before, change->after, false);
    }
    if (incident->changes.count > 0)
        end_sentence(story);
}

static void tell_other_bursts(Story *story, const Finding *finding) {
    size_t told = 0;
    for (size_t i = 0; i < finding->others.count; i++) {
        const Incident *other = finding->others.items[i];
        if (!other->part_of && finding_adds_event(finding, i))
            buffer_printf(&story->text, "%s%s", told++ == 0 ? "With it came a burst of " : ", ", other->event);
    }
    if (told > 0)
        end_sentence(story);
}

static void tell_habit(Story *story, const Incident *incident) {
    if (incident->repeats > 0)
        buffer_printf(&story->text, "%s the like happened %s in the day before",
                      incident->routine ? "This is routine:" : "It is not the first:",
                      incident->repeats == 1   ? "once"
                      : incident->repeats == 2 ? "twice"
                                               : "several times");
    else if (incident->routine)
        buffer_puts(&story->text, "This is routine: it is no larger than what this machine often has");
    else
        return;
    end_sentence(story);
}

int finding_tell(const Finding *finding, Arena *arena, StringList *ret) {
    const Incident *incident = finding->lead;
    Story story = {.arena = arena};
    if (incident->kind == INCIDENT_BURST)
        tell_burst(&story, incident);
    else
        tell_step(&story, incident);
    tell_causes(&story, incident);
    if (finding_hotspots(finding))
        tell_hotspots(&story, finding_hotspots(finding));
    tell_victims(&story, incident);
    tell_changes(&story, incident);
    tell_other_bursts(&story, finding);
    tell_habit(&story, incident);
    buffer_done(&story.text);
    *ret = story.sentences;
    return story.failed ? -ENOMEM : 0;
}
