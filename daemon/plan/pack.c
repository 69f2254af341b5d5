/* Puts the events that were not written as groups into few groups that really run, with each metric's inputs together.
 *
 * It is first-fit packing, for one PMU at a time. The items are sets of events: the inputs of each metric, largest
 * first, and then each event by itself. A set goes into the group that has most of it already and still runs with the
 * rest, or else into a new group. So an event can be in several groups, as `instructions` often is. */

#include "common/base/text.h"
#include "daemon/plan/draft.h"
#include "daemon/plan/membership.h"

/* A size that any PMU of a server can count at once, for groups that cannot be seen to run now. */
#define SAFE_GROUP_SIZE 4

typedef struct Packing {
    Planner *planner;
    Layout *layout;
    const Domain *domain;
} Packing;

static bool group_name_is_taken(const Layout *layout, const char *name) {
    LIST_EACH(group, layout->groups)
        if (group->name && text_equal(group->name, name))
            return true;
    return false;
}

/* STEM, then STEM-2 and so on. NULL when memory runs out. */
static const char *make_group_name(const Packing *packing, const char *stem) {
    Arena *arena = packing->planner->resolver->arena;
    const char *prefix = packing->layout->for_cgroups ? "cgroup-" : "";
    const char *name = arena_printf(arena, "%s%s", prefix, stem);
    for (size_t number = 2; name && group_name_is_taken(packing->layout, name); number++)
        name = arena_printf(arena, "%s%s-%zu", prefix, stem, number);
    return name;
}

static int start_group(const Packing *packing, const Draft *draft, Outcome outcome, PlannedGroup **ret) {
    const Domain *domain = packing->domain;
    bool is_only_core_pmu = domain->kind == PMU_CORE && packing->planner->resolver->machine->core_types.count == 1;
    const char *name = make_group_name(packing, is_only_core_pmu ? "hardware" : domain->pmu);
    if (!name)
        return error_no_memory(packing->planner->error);
    int r = planner_add_group(packing->planner, packing->layout, domain, ret);
    if (r < 0)
        return r;
    (*ret)->name = name;
    (*ret)->crowded_out = outcome == OUTCOME_NO_ROOM;
    return draft_store(draft, packing->planner, *ret);
}

/* `alone` is how the set fares in a group of its own. Returns 1 when `group` has taken it, which it does only if
 * neither fares worse for that. So sets that have no room are kept apart from those that run. */
static int try_joining(const Packing *packing, PlannedGroup *group, const WantedEvents *set, Outcome alone) {
    bool set_is_crowded_out = alone == OUTCOME_NO_ROOM;
    if (group->domain != packing->domain || group->written || group->crowded_out != set_is_crowded_out)
        return 0;

    Draft draft;
    Outcome joined;
    int r = draft_try(packing->planner, packing->domain, group, set, &draft, &joined);
    if (r < 0 || joined != alone)
        return r;
    if (joined != OUTCOME_RUNS && draft.slot_count > SAFE_GROUP_SIZE)
        return 0;
    r = draft_store(&draft, packing->planner, group);
    return r < 0 ? r : 1;
}

/* Leaves `*ret` alone when no group takes the set. */
static int join_best_group(const Packing *packing, const WantedEvents *set, Outcome alone, PlannedGroup **ret) {
    for (size_t lacking = 1; lacking <= set->count; lacking++) {
        LIST_EACH(group, packing->layout->groups) {
            if (planned_group_overlap(group, set) + lacking != set->count)
                continue;
            int r = try_joining(packing, group, set, alone);
            if (r > 0)
                *ret = group;
            if (r != 0)
                return r;
        }
    }
    return 0;
}

static PlannedGroup *find_group_with(const Packing *packing, const WantedEvents *set) {
    bool may_move = true;
    LIST_EACH(wanted, *set)
        may_move &= wanted->ungrouped;
    LIST_EACH(group, packing->layout->groups) {
        /* A written group that has no room does not count for events that could have a better one. */
        if (group->written && group->crowded_out && may_move)
            continue;
        if (group->domain == packing->domain && planned_group_overlap(group, set) == set->count)
            return group;
    }
    return NULL;
}

/* Gives the group that has the whole set afterwards, or NULL when the set is too large for one. */
static int place_set(const Packing *packing, const WantedEvents *set, PlannedGroup **ret) {
    *ret = find_group_with(packing, set);
    if (*ret)
        return 0;

    Draft draft;
    Outcome alone;
    int r = draft_try(packing->planner, packing->domain, NULL, set, &draft, &alone);
    if (r >= 0)
        r = events_need_splitting(packing->planner, packing->domain, set, alone);
    if (r != 0)
        return MIN(r, 0);

    r = join_best_group(packing, set, alone, ret);
    if (r != 0)
        return MIN(r, 0);
    return start_group(packing, &draft, alone, ret);
}

/* Its inputs can be on several PMUs. Those that are on this one still share a group where they fit. */
static int place_uncore_metric(const Packing *packing, const PlannedMetric *metric) {
    WantedEvent *found[FORMULA_MAX_INPUTS];
    WantedEvents here = {found, 0};
    LIST_EACH(wanted, metric->inputs)
        if (wanted->ungrouped && code_counts(code_of_pmu(packing->domain, wanted)))
            found[here.count++] = wanted;
    PlannedGroup *unused;
    return here.count > 1 ? place_set(packing, &here, &unused) : 0;
}

static int place_metric(const Packing *packing, PlannedMetric *metric) {
    if (metric->unavailable)
        return 0;
    if (metric->scope == SCOPE_UNCORE)
        return place_uncore_metric(packing, metric);
    if (!belong_together_on(packing->domain, &metric->inputs))
        return 0;

    PlannedGroup *group;
    int r = place_set(packing, &metric->inputs, &group);
    if (r < 0)
        return r;
    if (!group)
        metric->split = true;
    else if (!LIST_APPEND(packing->planner->resolver->arena, metric->groups, group))
        return error_no_memory(packing->planner->error);
    return 0;
}

static int pack_domain(const Packing *packing) {
    for (size_t size = FORMULA_MAX_INPUTS; size > 0; size--) {
        LIST_EACH(metric, packing->layout->metrics) {
            int r = metric->inputs.count == size ? place_metric(packing, metric) : 0;
            if (r < 0)
                return r;
        }
    }
    LIST_EACH(wanted, packing->layout->events) {
        if (!wanted->ungrouped || !code_counts(code_of_pmu(packing->domain, wanted)))
            continue;
        PlannedGroup *unused;
        int r = place_set(packing, &(WantedEvents){&wanted, 1}, &unused);
        if (r < 0)
            return r;
    }
    return 0;
}

/* A PMU's missing events get a group too, with no counters, so that each can be reported with its reason. */
static int group_missing_events(const Packing *packing, const char *name) {
    PlannedGroup *group = NULL;
    LIST_EACH(wanted, packing->layout->events) {
        const EventCode *code = code_of_pmu(packing->domain, wanted);
        if (!wanted->ungrouped || !code || !code->missing)
            continue;
        int r = group ? 0 : planner_add_group(packing->planner, packing->layout, packing->domain, &group);
        if (r < 0)
            return r;
        group->name = name;
        if (!LIST_APPEND(packing->planner->resolver->arena, group->members, (Member){wanted, code, 0}))
            return error_no_memory(packing->planner->error);
    }
    return 0;
}

int planner_pack(Planner *planner, Layout *layout) {
    LIST_EACH(domain, planner->domains) {
        int r = pack_domain(&(Packing){planner, layout, domain});
        if (r < 0)
            return r;
    }
    const char *name_for_missing = make_group_name(&(Packing){planner, layout, NULL}, "none");
    if (!name_for_missing)
        return error_no_memory(planner->error);
    LIST_EACH(domain, planner->domains) {
        int r = group_missing_events(&(Packing){planner, layout, domain}, name_for_missing);
        if (r < 0)
            return r;
    }
    return 0;
}
