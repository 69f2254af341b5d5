#include "daemon/incidents/blame.h"

#include <math.h>

#include "common/base/text.h"
#include "daemon/incidents/whereabouts.h"

/* A smaller part of a change is not named. */
static const double SMALLEST_SHARE = 0.1;
/* This much more instructions are more work. */
static const double MORE_WORK = 1.2;
/* A cgroup that came or went within this time of an incident did so with it. */
static const uint64_t SAME_TIME_NS = 5 * NS_PER_SECOND;

bool subject_shows_harm(const Subjects *subjects, const Subject *subject) {
    return subjects->speed ? subject == subjects->speed : !subject->is_rate && subject->of_cgroups.input_count > 0;
}

bool levels_got_worse(const Subject *subject, const Levels *levels) {
    return subject->is_speed ? levels->after < levels->before : levels->after > levels->before;
}

static bool path_is_above(const char *upper, const char *lower) {
    const char *rest = text_after(lower, upper);
    return rest && rest[0] && (rest[0] == '/' || text_equal(upper, "/"));
}

bool cgroup_is_above(const Target *upper, const Target *lower) {
    return upper && lower && path_is_above(upper->name->id, lower->name->id);
}

const Shift *inquiry_shift(const Inquiry *inquiry, const Subject *subject, const Target *target) {
    for (size_t i = 0; i < inquiry->shifts.count; i++)
        if (inquiry->shifts.items[i].subject == subject && inquiry->shifts.items[i].target == target)
            return &inquiry->shifts.items[i];
    return NULL;
}

bool inquiry_is_innermost(const Inquiry *inquiry, const Target *target) {
    LIST_EACH(other, inquiry->shifts)
        if (other.is_clear && cgroup_is_above(target, other.target))
            return false;
    return true;
}

static bool is_harm(const Inquiry *inquiry, const Shift *shift) {
    return shift->target && shift->is_clear && subject_shows_harm(&inquiry->watch->subjects, shift->subject) &&
           levels_got_worse(shift->subject, &shift->levels) && inquiry_is_innermost(inquiry, shift->target);
}

static bool did_more_work(const Inquiry *inquiry, const Target *target) {
    const Reader *reader = &inquiry->watch->reader;
    const Subject *instructions = inquiry->watch->subjects.instructions;
    if (!instructions)
        return false;
    Usual usual = read_usual(reader, instructions, place_of_target(target), inquiry->before);
    double during = read_rows(reader, instructions, place_of_target(target), inquiry->during).value;
    return during > MORE_WORK * usual.mean + usual.range;
}

/* The shift of the same subject in the nearest cgroup above, or NULL. */
static Shift *parent_of(const Inquiry *inquiry, const Shift *shift) {
    Shift *nearest = NULL;
    for (Shift *other = inquiry->shifts.items; other < inquiry->shifts.items + inquiry->shifts.count; other++)
        if (other->subject == shift->subject && cgroup_is_above(other->target, shift->target) &&
            (!nearest || cgroup_is_above(nearest->target, other->target)))
            nearest = other;
    return nearest;
}

static void mark_passive(Inquiry *inquiry, const Target *target) {
    for (size_t i = 0; i < inquiry->shifts.count; i++)
        if (inquiry->shifts.items[i].target == target)
            inquiry->shifts.items[i].is_passive = true;
}

void inquiry_sort_out(Inquiry *inquiry) {
    for (size_t i = 0; i < inquiry->shifts.count; i++) {
        Shift *shift = &inquiry->shifts.items[i];
        if (is_harm(inquiry, shift) && !did_more_work(inquiry, shift->target))
            mark_passive(inquiry, shift->target);
        if (!shift->subject->is_rate)
            continue;
        double change = shift->levels.after - shift->levels.before;
        Shift *parent = parent_of(inquiry, shift);
        shift->own += change;
        if (parent)
            parent->own -= change;
    }
}

int blame_name(Incident *incident, const Target *target, const char **ret_cgroup, const char **ret_service) {
    const char *title = target_name_label(target->name, "title");
    if (!title[0] && text_ends_with(target->name->id, target_name_label(target->name, "unit")))
        title = target_name_label(target->name, "unit");
    *ret_cgroup = arena_strdup(&incident->arena, target->name->id);
    *ret_service = title[0] ? arena_strdup(&incident->arena, title) : *ret_cgroup;
    return *ret_cgroup && *ret_service ? 0 : -ENOMEM;
}

/* The process of the cgroup in which at least a quarter of its change was counted, or NULL. */
static const Target *find_process(const Inquiry *inquiry, const Shift *shift) {
    const Reader *reader = &inquiry->watch->reader;
    const Timeline *timeline = &reader->store->timeline;
    Span span = timeline_run_span(timeline, shift->own > 0 ? inquiry->during : inquiry->before);
    const Target *found = NULL;
    double highest_share = 0.25;
    TARGETS_EACH(target, &reader->store->targets) {
        if (target->name->kind != TARGET_KIND_PROCESS || spans_overlap_ns(&target->lives, span) == 0)
            continue;
        const char *home = target_name_label(target->name, "cgroup");
        if (!text_equal(home, shift->target->name->id) && !path_is_above(shift->target->name->id, home))
            continue;
        Place place = place_of_target(target);
        double during = read_rows(reader, shift->subject, place, inquiry->during).value;
        if (shift->own > 0 && during < highest_share * shift->own)
            continue;
        double share = (during - read_usual(reader, shift->subject, place, inquiry->before).mean) / shift->own;
        if (share >= highest_share) {
            highest_share = share;
            found = target;
        }
    }
    return found;
}

static bool is_near(uint64_t time_ns, Span span) {
    return time_ns + SAME_TIME_NS >= span.start_ns && time_ns <= span.end_ns;
}

int blame_add_cause(const Inquiry *inquiry, const Shift *shift, double share, Incident *incident) {
    const Store *store = inquiry->watch->reader.store;
    const Target *process = shift->subject->is_rate ? find_process(inquiry, shift) : NULL;
    Cause cause = {.share = share, .levels = shift->levels};
    Span during = {inquiry->start_ns, timeline_run_span(&store->timeline, inquiry->during).end_ns};
    for (size_t i = 0; shift->subject->is_rate && i < shift->target->lives.count; i++) {
        cause.started |= shift->own > 0 && is_near(shift->target->lives.items[i].start_ns, during);
        cause.ended |= shift->own < 0 && is_near(shift->target->lives.items[i].end_ns, during);
    }
    if (process)
        cause.process = arena_strdup(&incident->arena, process->name->id);
    if ((process && !cause.process) || blame_name(incident, shift->target, &cause.cgroup, &cause.service) < 0 ||
        whereabouts_of_cgroup(store, shift->target, &incident->arena, &cause.cpus) < 0)
        return -ENOMEM;
    return LIST_APPEND(&incident->arena, incident->causes, cause) ? 0 : -ENOMEM;
}

typedef struct Suspects {
    const Inquiry *inquiry;
    const Subject *subject;
    double sign, total;
    const Shift *chosen[INCIDENT_MAX_CAUSES];
    size_t count;
} Suspects;

static double share_of(const Suspects *suspects, const Shift *shift) {
    return shift->target && shift->subject == suspects->subject ? suspects->sign * shift->own / suspects->total : 0;
}

/* The largest of those that are left, among the passive ones or among the others. Several that got slower and miss
 * more are told apart by proportion: the one that drives the others out has changed the most. */
static const Shift *next_suspect(const Suspects *suspects, bool passive) {
    const Inquiry *inquiry = suspects->inquiry;
    const Shift *best = NULL;
    double best_score = 0;
    for (const Shift *shift = inquiry->shifts.items; shift < inquiry->shifts.items + inquiry->shifts.count; shift++) {
        bool is_taken = false;
        for (size_t i = 0; i < suspects->count; i++)
            is_taken |= suspects->chosen[i] == shift;
        double score = share_of(suspects, shift);
        if (is_taken || shift->is_passive != passive || !(score >= SMALLEST_SHARE))
            continue;
        if (passive)
            score = fabs(shift->own) / fmax(fmin(shift->levels.before, shift->levels.after), 1e-9);
        if (score > best_score) {
            best_score = score;
            best = shift;
        }
    }
    return best;
}

static void choose_suspects(Suspects *suspects) {
    const Shift *active = next_suspect(suspects, false), *passive = next_suspect(suspects, true);
    /* A service's own slowdown is not put on a bystander whose noise happened to point the same way. */
    if (passive && (!active || (!active->is_clear && share_of(suspects, active) < share_of(suspects, passive))))
        suspects->chosen[suspects->count++] = passive;
    while (suspects->count < INCIDENT_MAX_CAUSES && (active = next_suspect(suspects, false)))
        suspects->chosen[suspects->count++] = active;
}

int blame_causes(const Inquiry *inquiry, const Subject *subject, bool is_rise, double whole, Incident *incident,
                 const Shift **ret_first) {
    Suspects suspects = {.inquiry = inquiry, .subject = subject, .sign = is_rise ? 1 : -1};
    LIST_EACH(shift, inquiry->shifts)
        if (shift.target && shift.subject == subject)
            suspects.total += fmax(suspects.sign * shift.own, 0);
    suspects.total = fmax(suspects.total, suspects.sign * whole);
    choose_suspects(&suspects);

    *ret_first = suspects.count > 0 ? suspects.chosen[0] : NULL;
    int r = 0;
    for (size_t i = 0; r >= 0 && i < suspects.count; i++)
        r = blame_add_cause(inquiry, suspects.chosen[i], share_of(&suspects, suspects.chosen[i]), incident);
    return r;
}

static bool is_named(const Incident *incident, const Target *target) {
    LIST_EACH(victim, incident->victims)
        if (text_equal(victim.cgroup, target->name->id))
            return true;
    LIST_EACH(cause, incident->causes)
        if (text_equal(cause.cgroup, target->name->id) || path_is_above(cause.cgroup, target->name->id))
            return true;
    return incident->cgroup && text_equal(incident->cgroup, target->name->id);
}

/* The one that got worse by the most, of those that are left. */
static const Shift *next_victim(const Inquiry *inquiry, const Target *cause, const Incident *incident) {
    const Shift *worst = NULL;
    double worst_factor = 0;
    for (const Shift *shift = inquiry->shifts.items; shift < inquiry->shifts.items + inquiry->shifts.count; shift++) {
        const Levels *levels = &shift->levels;
        double factor = fmax(levels->before, levels->after) / fmin(levels->before, levels->after);
        if (factor > worst_factor && is_harm(inquiry, shift) && !is_named(incident, shift->target) &&
            !cgroup_is_above(shift->target, cause)) {
            worst_factor = factor;
            worst = shift;
        }
    }
    return worst;
}

int blame_victims(const Inquiry *inquiry, const Target *cause, Incident *incident) {
    const Store *store = inquiry->watch->reader.store;
    Arena *arena = &incident->arena;
    for (const Shift *shift;
         incident->victims.count < INCIDENT_MAX_VICTIMS && (shift = next_victim(inquiry, cause, incident));) {
        Victim victim = {.metric = arena_strdup(arena, shift->subject->name),
                         .unit = arena_strdup(arena, shift->subject->unit),
                         .before = shift->levels.before,
                         .after = shift->levels.after,
                         .shares = cause ? whereabouts_shared(store, cause, shift->target) : SHARING_UNKNOWN};
        if (!victim.metric || !victim.unit ||
            blame_name(incident, shift->target, &victim.cgroup, &victim.service) < 0 ||
            whereabouts_of_cgroup(store, shift->target, arena, &victim.cpus) < 0 ||
            !LIST_APPEND(arena, incident->victims, victim))
            return -ENOMEM;
    }
    return 0;
}
