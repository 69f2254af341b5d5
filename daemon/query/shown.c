#include "daemon/query/shown.h"

#include <math.h>

#include "common/base/text.h"
#include "daemon/store/target-labels.h"

#define NO_PARENT SIZE_MAX
/* A rest below this share of the machine's count may be all error, and is no ground for a ratio. */
#define NOISE_OF_COUNTS 0.001
#define NOISE_OF_ESTIMATES 0.03

typedef struct Candidate {
    SliceTarget target; /* Its name is a reference. */
    size_t index;       /* Among the slice's targets. For a pod, that of a member. */
    double rank;
} Candidate;

typedef struct Showing {
    Shown *shown;
    Slice *slice;
    const Inputs *inputs;
    const ShownRules *rules;
    Arena *arena; /* The slice's. */
    double seconds;
    Cell *machine; /* By input. */
    Candidate *candidates;
    size_t count;
} Showing;

static void showing_done_cleanup(Showing *showing) {
    for (size_t i = 0; i < showing->count; i++)
        target_name_unref(showing->candidates[i].target.name);
}

static Tally tally_of(const SliceTarget *target, size_t input) {
    if (!target->inputs)
        return (Tally){0};
    return charge_sum_tally(&target->inputs[input].charges, target->inputs[input].watched_seconds);
}

/* Over all its life in the slice. 0 when nothing of that was measured. */
static double count_of(const SliceTarget *target, size_t input) {
    Tally tally = tally_of(target, input);
    return tally.seconds > 0 ? tally_rate(&tally) * target->lived_seconds : 0;
}

static int find_parents(Shown *shown, const TargetSums *sums) {
    if (shown->parents && shown->parents_made_for == sums->changes)
        return 0;
    free(shown->parents);
    shown->parents = calloc(sums->count + 1, sizeof(*shown->parents));
    if (!shown->parents)
        return -ENOMEM;
    for (size_t i = 0; i < sums->count; i++) {
        const SliceTarget *parent = target_sums_find_parent(sums, sums->items[i].name);
        shown->parents[i] = parent ? (size_t)(parent - sums->items) : NO_PARENT;
    }
    shown->parents_made_for = sums->changes;
    return 0;
}

/* The nearest target above this one that has sums in the slice, and so includes it. */
static size_t parent_of(const Showing *showing, size_t index) {
    do
        index = showing->shown->parents[index];
    while (index != NO_PARENT && !showing->slice->targets.items[index].inputs);
    return index;
}

static int evaluate_machine(Showing *showing, const Inputs *machine) {
    Columns columns = {0};
    showing->machine = arena_alloc(showing->arena, machine->list.count + 1, sizeof(Cell));
    if (!showing->machine ||
        columns_of_lanes(showing->arena, &showing->slice->lanes, ROLLUP_MACHINE, NULL, &columns) < 0)
        return -ENOMEM;
    for (size_t input = 0; input < machine->list.count; input++) {
        const QueryItem item = {.scope = SCOPE_CPU, .until_ns = TIME_NEVER, .input_count = 1, .inputs = {input}};
        showing->machine[input] = (Cell){.value = NAN, .gap = GAP_ABSENT};
        if (columns.count > 0 && !machine->list.items[input].is_gauge)
            showing->machine[input] = cell_evaluate(showing->slice, machine, &item, &columns.items[0]);
    }
    return 0;
}

/* When a process began or ended is not known, only in which samples it was among the top. */
static void spread_over_slice(const Showing *showing, SliceTarget *process) {
    bool has_charges = false;
    for (size_t input = 0; process->inputs && input < showing->inputs->list.count; input++) {
        process->inputs[input].watched_seconds += MAX(showing->seconds - process->lived_seconds, 0);
        has_charges |= process->inputs[input].charges.weight > 0;
    }
    process->lived_seconds = showing->seconds;
    if (!has_charges)
        process->inputs = NULL;
}

static void fit_within_machine(const Showing *showing, size_t input) {
    TargetSums *sums = &showing->slice->targets;
    double all = 0, most = showing->machine[input].value * showing->seconds;
    for (size_t i = 0; i < sums->count; i++)
        if (sums->items[i].inputs && parent_of(showing, i) == NO_PARENT)
            all += count_of(&sums->items[i], input);
    /* Where the machine lacks a part of its count, it is no limit. */
    if (!(all > most) || gap_loses_counts(showing->machine[input].gap) || showing->machine[input].gap == GAP_PENDING)
        return;
    for (size_t i = 0; i < sums->count; i++) {
        if (!sums->items[i].inputs)
            continue;
        sums->items[i].inputs[input].charges.count *= most / all;
        sums->items[i].inputs[input].charges.best_counted_rate *= most / all;
    }
}

static bool is_wanted(const Showing *showing, const TargetName *name) {
    if (!showing->rules->cgroup)
        return true;
    const CgroupNames names = target_cgroup_names(name);
    return names.path[0] && cgroup_names_match(&names, showing->rules->cgroup);
}

static const char *pod_of(const TargetName *name) {
    return target_name_label(name, "pod");
}

static bool is_candidate(const Showing *showing, size_t index) {
    const SliceTarget *items = showing->slice->targets.items, *target = &items[index];
    if (showing->rules->rollup == ROLLUP_POD) {
        size_t parent = parent_of(showing, index);
        bool is_counted_above = parent != NO_PARENT && text_equal(pod_of(items[parent].name), pod_of(target->name));
        return pod_of(target->name)[0] && !is_counted_above;
    }
    if (showing->rules->rollup == ROLLUP_PROCESS && (!target->inputs || text_equal(target->name->id, OTHER_ID)))
        return false;
    return is_wanted(showing, target->name);
}

static int list_candidates(Showing *showing) {
    const TargetSums *sums = &showing->slice->targets;
    showing->candidates = arena_alloc(showing->arena, sums->count + 1, sizeof(Candidate));
    if (!showing->candidates)
        return -ENOMEM;
    for (size_t i = 0; i < sums->count; i++) {
        bool may_lack_values = showing->rules->keeps_rows && showing->rules->top == 0;
        if (!(sums->items[i].inputs || may_lack_values) || !is_candidate(showing, i))
            continue;
        showing->candidates[showing->count++] = (Candidate){.target = sums->items[i], .index = i};
        target_name_ref(sums->items[i].name);
    }
    return 0;
}

/* A sum that gives this count over `seconds`, or with NAN no value. */
static TargetInputSum make_sum(double count, double seconds, double coverage, Gap gap) {
    return (TargetInputSum){.charges = {.count = isnan(count) ? 0 : count,
                                        .blind_seconds = isnan(count) ? seconds : 0,
                                        .weight = 1,
                                        .weighted_coverage = coverage,
                                        .gap = gap},
                            .watched_seconds = seconds};
}

static TargetInputSum add_up(const Candidate *members, size_t count, size_t input, double seconds) {
    double sum = NAN, weight = 0, weighted_coverage = 0;
    Gap gap = GAP_NONE;
    for (const Candidate *member = members; member < members + count; member++) {
        Tally tally = tally_of(&member->target, input);
        gap = gap_worse(gap, tally.gap);
        if (tally.seconds <= 0)
            continue;
        double own = count_of(&member->target, input), own_weight = MAX(own, 1e-12);
        sum = isnan(sum) ? own : sum + own;
        weight += own_weight;
        weighted_coverage += own_weight * MIN(tally.running_seconds / member->target.lived_seconds, 1);
    }
    return make_sum(sum, seconds, weight > 0 ? weighted_coverage / weight : 0, gap);
}

static int merge_members(const Showing *showing, Candidate *members, size_t count) {
    SliceTarget pod = {.name = members[0].target.name, .is_sum = true};
    for (size_t i = 0; i < count; i++)
        pod.lived_seconds = MAX(pod.lived_seconds, members[i].target.lived_seconds);
    if (pod.lived_seconds > 0) {
        pod.inputs = arena_alloc(showing->arena, showing->inputs->list.count + 1, sizeof(TargetInputSum));
        if (!pod.inputs)
            return -ENOMEM;
        for (size_t input = 0; input < showing->inputs->list.count; input++)
            pod.inputs[input] = add_up(members, count, input, pod.lived_seconds);
    }
    members[0].target = pod;
    return 0;
}

static int compare_ids(const void *left, const void *right) {
    const Candidate *a = left, *b = right;
    int order = strcmp(a->target.name->id, b->target.name->id);
    return order != 0 ? order : (a->index > b->index) - (a->index < b->index);
}

/* Within a pod, those that know its name come first. */
static int compare_pods(const void *left, const void *right) {
    const TargetName *a = ((const Candidate *)left)->target.name, *b = ((const Candidate *)right)->target.name;
    int order = strcmp(pod_of(a), pod_of(b));
    return order != 0 ? order : strcmp(target_name_label(b, "pod_name"), target_name_label(a, "pod_name"));
}

static int give_members_their_pods_name(const Showing *showing) {
    CLEANUP(target_name_unref) TargetName *pod = NULL;
    qsort(showing->candidates, showing->count, sizeof(Candidate), compare_pods);
    for (Candidate *member = showing->candidates; member < showing->candidates + showing->count; member++) {
        if (!pod || !text_equal(pod_of(pod), pod_of(member->target.name))) {
            target_name_unref(pod);
            pod = target_name_of_pod(member->target.name);
        }
        if (!pod)
            return -ENOMEM;
        target_name_unref(member->target.name);
        member->target.name = target_name_ref(pod);
    }
    return 0;
}

/* Pods that follow each other under one name are one row, as a service that restarts is. */
static int merge_pods(Showing *showing) {
    int r = give_members_their_pods_name(showing);
    if (r < 0)
        return r;
    Candidate *all = showing->candidates;
    qsort(all, showing->count, sizeof(Candidate), compare_ids);
    size_t kept = 0;
    for (size_t first = 0, next; first < showing->count; first = next) {
        bool is_shown = false;
        for (next = first; next < showing->count && text_equal(all[next].target.name->id, all[first].target.name->id);
             next++)
            is_shown |= is_wanted(showing, showing->slice->targets.items[all[next].index].name);
        if (is_shown && r >= 0)
            r = merge_members(showing, &all[first], next - first);
        for (size_t i = is_shown ? first + 1 : first; i < next; i++)
            target_name_unref(all[i].target.name);
        if (is_shown)
            all[kept++] = all[first];
    }
    showing->count = kept;
    return r;
}

static const QueryItem *ranking_item(const Showing *showing) {
    const QueryItem *items = showing->inputs->items.items;
    size_t count = showing->inputs->items.count;
    for (size_t i = 0; i < count; i++)
        if (showing->rules->rank_by ? text_equal(items[i].name, showing->rules->rank_by) : !items[i].formula)
            return &items[i];
    return items;
}

static int compare_ranks(const void *left, const void *right) {
    const Candidate *a = left, *b = right;
    return a->rank != b->rank ? (a->rank < b->rank) - (a->rank > b->rank) : compare_ids(a, b);
}

/* A cgroup ranks by what is not in the targets below it. */
static int keep_top(Showing *showing) {
    const TargetSums *sums = &showing->slice->targets;
    const QueryItem *item = ranking_item(showing);
    if (showing->rules->top == 0 || showing->count <= showing->rules->top || !item)
        return 0;
    double *nested = arena_alloc(showing->arena, sums->count, sizeof(double));
    if (!nested)
        return -ENOMEM;
    bool is_count = !item->formula && item->input_count == 1;
    for (size_t i = 0; is_count && showing->rules->rollup == ROLLUP_CGROUP && i < sums->count; i++)
        if (parent_of(showing, i) != NO_PARENT)
            nested[parent_of(showing, i)] += count_of(&sums->items[i], item->inputs[0]);
    for (Candidate *each = showing->candidates; each < showing->candidates + showing->count; each++) {
        Cell cell = cell_evaluate(showing->slice, showing->inputs, item, &(Column){.target = &each->target});
        each->rank = is_count ? count_of(&each->target, item->inputs[0]) - nested[each->index] : cell.value;
        if (isnan(cell.value))
            each->rank = -INFINITY;
    }
    qsort(showing->candidates, showing->count, sizeof(Candidate), compare_ranks);
    while (showing->count > showing->rules->top)
        target_name_unref(showing->candidates[--showing->count].target.name);
    qsort(showing->candidates, showing->count, sizeof(Candidate), compare_ids);
    return 0;
}

static bool is_in_shown_row(const Showing *showing, const bool *is_shown, size_t index) {
    while (showing->rules->rollup == ROLLUP_CGROUP && (index = parent_of(showing, index)) != NO_PARENT)
        if (is_shown[index])
            return true;
    return false;
}

/* Its gap says why it may hold work that has a name. */
static TargetInputSum rest_of_machine(const Showing *showing, const bool *is_shown, size_t input) {
    const TargetSums *sums = &showing->slice->targets;
    const Cell *machine = &showing->machine[input];
    double all = machine->value * showing->seconds, rest = all;
    Gap gap = gap_worse(machine->gap, sums->outages ? sums->outages[input] : GAP_NONE);
    for (const Candidate *each = showing->candidates; each < showing->candidates + showing->count; each++) {
        if (!each->target.inputs || is_in_shown_row(showing, is_shown, each->index))
            continue;
        rest -= count_of(&each->target, input);
        if (tally_of(&each->target, input).gap > GAP_SUSPENDED)
            gap = gap_worse(gap, tally_of(&each->target, input).gap);
    }
    const SliceTarget *marker = target_sums_find(sums, TARGET_KIND_PROCESS, OTHER_ID);
    if (marker && marker->inputs)
        gap = gap_worse(gap, marker->inputs[input].charges.gap);
    TargetInputSum sum = make_sum(rest < 0 ? 0 : rest, showing->seconds, machine->coverage, gap);
    sum.is_noise = rest < all * (is_estimate(machine->coverage) ? NOISE_OF_ESTIMATES : NOISE_OF_COUNTS);
    return sum;
}

static int make_other(const Showing *showing) {
    SliceTarget *other = &showing->shown->other;
    bool *is_shown = arena_alloc(showing->arena, showing->slice->targets.count + 1, sizeof(bool));
    if (!other->name)
        other->name = target_name_new(TARGET_KIND_CGROUP, OTHER_ID, NULL, 0);
    other->inputs = arena_alloc(showing->arena, showing->inputs->list.count + 1, sizeof(TargetInputSum));
    if (!is_shown || !other->name || !other->inputs)
        return -ENOMEM;
    other->lived_seconds = showing->seconds;
    other->is_sum = true;
    for (size_t i = 0; i < showing->count; i++)
        is_shown[showing->candidates[i].index] = true;
    for (size_t input = 0; input < showing->inputs->list.count; input++)
        other->inputs[input] = rest_of_machine(showing, is_shown, input);
    return 0;
}

/* Columns point into the rows, so these move only when they change. */
static int publish(const Showing *showing) {
    TargetSums *rows = &showing->shown->rows;
    CLEANUP(free) SliceTarget *merged = calloc(rows->count + showing->count + 1, sizeof(*merged));
    if (!merged)
        return -ENOMEM;
    size_t count = 0, old = 0;
    for (size_t i = 0; i <= showing->count; i++) {
        const SliceTarget *next = i < showing->count ? &showing->candidates[i].target : NULL;
        for (; showing->rules->keeps_rows && old < rows->count; old++) {
            int order = next ? strcmp(rows->items[old].name->id, next->name->id) : -1;
            if (order > 0)
                break;
            if (order < 0)
                merged[count++] = (SliceTarget){.name = rows->items[old].name};
        }
        if (next)
            merged[count++] = *next;
    }

    bool is_same = count == rows->count;
    for (size_t i = 0; i < count; i++) {
        is_same = is_same &&
                  (merged[i].name == rows->items[i].name || target_names_equal(merged[i].name, rows->items[i].name));
        target_name_ref(merged[i].name);
    }
    for (size_t i = 0; i < rows->count; i++)
        target_name_unref(rows->items[i].name);
    if (is_same && count > 0)
        memcpy(rows->items, merged, count * sizeof(*merged));
    if (is_same)
        return 0;
    free(rows->items);
    rows->items = TAKE(merged);
    rows->count = count;
    rows->changes++;
    return 0;
}

int shown_make(Shown *shown, Slice *slice, const Inputs *inputs, const Inputs *machine, const ShownRules *rules) {
    CLEANUP(showing_done)
    Showing showing = {shown, slice, inputs, rules, &slice->targets.arena, .seconds = span_seconds(slice->span)};
    if (find_parents(shown, &slice->targets) < 0 || evaluate_machine(&showing, machine) < 0)
        return -ENOMEM;
    for (size_t i = 0; rules->rollup == ROLLUP_PROCESS && i < slice->targets.count; i++)
        spread_over_slice(&showing, &slice->targets.items[i]);
    for (size_t input = 0; input < inputs->list.count; input++)
        fit_within_machine(&showing, input);

    int r = list_candidates(&showing);
    if (r >= 0 && rules->rollup == ROLLUP_POD)
        r = merge_pods(&showing);
    if (r >= 0)
        r = keep_top(&showing);
    if (r >= 0)
        r = make_other(&showing);
    return r < 0 ? r : publish(&showing);
}

void shown_done(Shown *shown) {
    target_sums_done(&shown->rows);
    target_name_unref(shown->other.name);
    free(shown->parents);
    *shown = (Shown){0};
}

int inputs_of_machine(const Inputs *inputs, Inputs *ret) {
    LIST_EACH(input, inputs->list) {
        /* The machine's lows and highs say nothing of a target's, so no series serves in their place. */
        if (input.is_range)
            input = (QueryInput){.key = {.event = "", .metric = "", .meaning = ""}};
        input.key.scope = SCOPE_CPU;
        if (!LIST_APPEND(&ret->arena, ret->list, input))
            return -ENOMEM;
    }
    return 0;
}

int columns_of_shown(Arena *arena, const Shown *shown, Columns *ret) {
    int r = columns_of_targets(arena, &shown->rows, ret);
    if (r >= 0)
        ret->items[ret->count++] = (Column){.id = OTHER_ID, .target = &shown->other};
    return r;
}
