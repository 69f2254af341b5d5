#include "daemon/incidents/suspect-process.h"

#include <math.h>

#include "common/base/text.h"
#include "common/protocol/terms.h"

static const double SMALLEST_SHARE = 0.25;
/* One process with this much of its name's change stands for itself. */
static const double SHARE_OF_A_SINGLE = 0.75;

typedef struct Candidate {
    const Target *target;
    double before, after, share;
} Candidate;

/* One pass over the rows serves all processes, of which a build can have thousands. `rates` is by target number.
 * Returns false if processes went uncounted for a part of the time: all their usual work would then look new. */
static bool add_up(const Store *store, const Series *series, RowRun run, double *rates) {
    const Target *rest = targets_find(&store->targets, TARGET_KIND_PROCESS, OTHER_ID);
    double seconds = span_seconds(timeline_run_span(&store->timeline, run));
    for (uint64_t number = run.first; number < run.first + run.count; number++) {
        ChargeRow row = charges_row(&store->charges[run.tier], number);
        for (const Charge *charge = row.items; charge < row.items + row.count; charge++) {
            if (charge->slot != series->target_slot)
                continue;
            if (rest && charge->target == rest->number && charge->gap != GAP_NONE)
                return false;
            rates[charge->target] += charge->count / seconds;
        }
    }
    return true;
}

static bool is_in(const Target *process, const char *cgroup) {
    const char *rest = text_after(target_name_label(process->name, "cgroup"), cgroup);
    if (!rest)
        return false;
    return !rest[0] || text_equal(cgroup, "/") || (cgroup[0] && rest[0] == '/');
}

/* The length of NAME in NAME:PID. */
static size_t name_length(const Candidate *candidate) {
    const char *id = candidate->target->name->id, *colon = strrchr(id, ':');
    return colon ? (size_t)(colon - id) : strlen(id);
}

static int compare_names(const Candidate *a, const Candidate *b) {
    if (name_length(a) != name_length(b))
        return name_length(a) < name_length(b) ? -1 : 1;
    return memcmp(a->target->name->id, b->target->name->id, name_length(a));
}

static int compare_by_name_and_share(const void *left, const void *right) {
    const Candidate *a = left, *b = right;
    int order = compare_names(a, b);
    return order != 0 ? order : (a->share < b->share) - (a->share > b->share);
}

/* Of these candidates of one name, which are in the order of their shares. */
static SuspectProcess suspect_among(const Candidate *first, const Candidate *end) {
    SuspectProcess all = {first->target, .levels.peak = NAN};
    double share = 0;
    for (const Candidate *candidate = first; candidate < end; candidate++) {
        all.count += candidate->share > 0;
        all.levels.before += candidate->before;
        all.levels.after += candidate->after;
        share += candidate->share;
    }
    /* One that only took over from another of its name, as each run of a short program does, has changed nothing. */
    if (share < SMALLEST_SHARE)
        return (SuspectProcess){0};
    if (first->share >= SHARE_OF_A_SINGLE * share && share >= SHARE_OF_A_SINGLE * first->share)
        return (SuspectProcess){first->target, 1, {first->before, first->after, NAN}};
    return all;
}

static SuspectProcess choose(Candidate *candidates, size_t count, double change) {
    qsort(candidates, count, sizeof(*candidates), compare_by_name_and_share);
    SuspectProcess best = {0};
    double best_share = 0;
    for (size_t first = 0, end = 0; first < count; first = end) {
        while (end < count && compare_names(&candidates[first], &candidates[end]) == 0)
            end++;
        SuspectProcess suspect = suspect_among(candidates + first, candidates + end);
        double share = (suspect.levels.after - suspect.levels.before) / change;
        if (suspect.target && share > best_share) {
            best_share = share;
            best = suspect;
        }
    }
    return best;
}

int suspect_process_find(const Reader *reader, const ProcessQuestion *question, SuspectProcess *ret) {
    const Store *store = reader->store;
    const Recipe *recipe = &question->subject->of_cgroups;
    size_t capacity = store->targets.capacity, count = 0;
    *ret = (SuspectProcess){0};
    if (recipe->input_count == 0 || capacity == 0 || !(fabs(question->change) > 0))
        return 0;
    CLEANUP(free) double *before = calloc(capacity, sizeof(*before));
    CLEANUP(free) double *after = calloc(capacity, sizeof(*after));
    CLEANUP(free) Candidate *candidates = calloc(capacity, sizeof(*candidates));
    if (!before || !after || !candidates)
        return -ENOMEM;
    if (!add_up(store, recipe->inputs[0], question->before, before) ||
        !add_up(store, recipe->inputs[0], question->during, after))
        return 0;

    Span past = timeline_run_span(&store->timeline, question->before);
    TARGETS_EACH(target, &store->targets) {
        Candidate candidate = {target, before[target->number], after[target->number], 0};
        if (target->name->kind != TARGET_KIND_PROCESS || candidate.before + candidate.after <= 0 ||
            !is_in(target, question->cgroup))
            continue;
        if (past.start_ns < target->dropped_until_ns[question->before.tier])
            return 0;
        /* The mean has any earlier burst in it, and the usual rate has not. */
        if (spans_overlap_ns(&target->lives, past) == span_ns(past))
            candidate.before = read_usual(reader, question->subject, place_of_target(target), question->before).mean;
        candidate.share = (candidate.after - candidate.before) / question->change;
        if (!isnan(candidate.share))
            candidates[count++] = candidate;
    }
    *ret = choose(candidates, count, question->change);
    return 0;
}
