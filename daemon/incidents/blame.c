#include "daemon/incidents/blame.h"

#include <limits.h>
#include <math.h>

#include "common/base/text.h"
#include "daemon/incidents/suspect-process.h"
#include "daemon/incidents/whereabouts.h"
#include "daemon/store/target-labels.h"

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

const Cause *cause_to_follow(const Incident *incident) {
    const Cause *first = incident->causes.count > 0 ? &incident->causes.items[0] : NULL;
    return first && !cause_is_in_no_service(first) ? first : NULL;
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
    char path[PATH_MAX];
    if (!shift->target || !text_format(path, sizeof(path), "%s", shift->target->name->id))
        return NULL;
    for (char *slash; !text_equal(path, "/") && (slash = strrchr(path, '/'));) {
        slash[slash == path ? 1 : 0] = '\0';
        const Target *above = targets_find(&inquiry->watch->reader.store->targets, TARGET_KIND_CGROUP, path);
        const Shift *found = above ? inquiry_shift(inquiry, shift->subject, above) : NULL;
        if (found)
            return &inquiry->shifts.items[found - inquiry->shifts.items];
    }
    return NULL;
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

static int name_pod(Incident *incident, const Target *target, const char **ret) {
    if (!target_name_label(target->name, "pod")[0])
        return 0;
    CLEANUP(target_name_unref) TargetName *pod = target_name_of_pod(target->name);
    *ret = pod ? arena_strdup(&incident->arena, pod->id) : NULL;
    return *ret ? 0 : -ENOMEM;
}

static int find_process(const Inquiry *inquiry, const Subject *subject, const char *cgroup, double change,
                        SuspectProcess *ret) {
    const ProcessQuestion question = {subject, inquiry->before, inquiry->during, cgroup, change};
    return suspect_process_find(&inquiry->watch->reader, &question, ret);
}

static int name_process(Incident *incident, const SuspectProcess *process, Cause *cause) {
    if (!process->target)
        return 0;
    cause->process = arena_strdup(&incident->arena, process->target->name->id);
    cause->process_count = (int64_t)process->count;
    return cause->process ? 0 : -ENOMEM;
}

static bool is_near(uint64_t time_ns, Span span) {
    return time_ns + SAME_TIME_NS >= span.start_ns && time_ns <= span.end_ns;
}

int blame_add_cause(const Inquiry *inquiry, const Shift *shift, double share, Incident *incident) {
    const Store *store = inquiry->watch->reader.store;
    SuspectProcess process = {0};
    if (shift->subject->is_rate &&
        find_process(inquiry, shift->subject, shift->target->name->id, shift->own, &process) < 0)
        return -ENOMEM;
    Cause cause = {.share = share, .levels = shift->levels};
    Span during = {inquiry->start_ns, timeline_run_span(&store->timeline, inquiry->during).end_ns};
    for (size_t i = 0; shift->subject->is_rate && i < shift->target->lives.count; i++) {
        cause.started |= shift->own > 0 && is_near(shift->target->lives.items[i].start_ns, during);
        cause.ended |= shift->own < 0 && is_near(shift->target->lives.items[i].end_ns, during);
    }
    if (name_process(incident, &process, &cause) < 0 || name_pod(incident, shift->target, &cause.pod) < 0 ||
        blame_name(incident, shift->target, &cause.cgroup, &cause.service) < 0 ||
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

/* The root cgroup, with the kernel's threads, is no target. So only their own counts show the processes in it. */
static int add_cause_in_no_service(const Suspects *suspects, Incident *incident, const Shift **first) {
    double change = suspects->sign * suspects->total;
    SuspectProcess process;
    int r = find_process(suspects->inquiry, suspects->subject, "", change, &process);
    if (r < 0 || !process.target || incident->causes.count == INCIDENT_MAX_CAUSES)
        return r;
    Cause cause = {.cgroup = "/", .service = "the root cgroup", .levels = process.levels};
    cause.share = (process.levels.after - process.levels.before) / change;
    double left = 1;
    LIST_EACH(other, incident->causes)
        left -= other.share;
    cause.share = fmin(cause.share, left);
    if (cause.share < SMALLEST_SHARE)
        return 0;
    if (name_process(incident, &process, &cause) < 0 || !LIST_APPEND(&incident->arena, incident->causes, cause))
        return -ENOMEM;

    Cause *causes = incident->causes.items;
    if (*first && ((*first)->is_passive || cause.share > causes[0].share)) {
        memmove(causes + 1, causes, (incident->causes.count - 1) * sizeof(*causes));
        causes[0] = cause;
        *first = NULL;
    }
    return 0;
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
    if (r < 0 || isnan(whole) || targets_find(&inquiry->watch->reader.store->targets, TARGET_KIND_CGROUP, "/"))
        return r;
    return add_cause_in_no_service(&suspects, incident, ret_first);
}

static bool is_named(const Incident *incident, const Target *target) {
    LIST_EACH(victim, incident->victims)
        if (text_equal(victim.cgroup, target->name->id))
            return true;
    LIST_EACH(cause, incident->causes)
        if (text_equal(cause.cgroup, target->name->id) ||
            (!cause_is_in_no_service(&cause) && path_is_above(cause.cgroup, target->name->id)))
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
        if (!victim.metric || !victim.unit || name_pod(incident, shift->target, &victim.pod) < 0 ||
            blame_name(incident, shift->target, &victim.cgroup, &victim.service) < 0 ||
            whereabouts_of_cgroup(store, shift->target, arena, &victim.cpus) < 0 ||
            !LIST_APPEND(arena, incident->victims, victim))
            return -ENOMEM;
    }
    return 0;
}
