/* Packs the loose events into few groups that really run, with each metric's inputs together: the largest sets
 * first, each into the group that it overlaps most and still fits. */

#include "daemon/plan/planner.h"

#include "common/base/text.h"

/* A size that any PMU of a server can count at once, for groups that cannot be tried now. */
#define SAFE_GROUP_SIZE 4

typedef struct Packing {
    Planner *planner;
    Layout *layout;
    const Domain *domain;
} Packing;

static bool counts_in(const Domain *domain, const WantedEvent *wanted, bool may_visit) {
    const EventCode *code = domain_code(domain, wanted, may_visit);
    return code && !code->missing;
}

static size_t overlap(const PlannedGroup *group, const WantedEvents *set) {
    size_t shared = 0;
    LIST_EACH(wanted, *set)
        shared += planned_group_member(group, wanted) != NULL;
    return shared;
}

/* Drafts `group`, which may be NULL, with `set` added, and tries it. */
static int try_adding(const Packing *packing, const PlannedGroup *group, const WantedEvents *set, Draft *draft,
                      Outcome *ret) {
    const Planner *planner = packing->planner;
    bool has_room = true;
    *draft = (Draft){0};
    for (size_t i = 0; group && i < group->members.count; i++)
        has_room &= draft_add(draft, packing->domain, group->members.items[i].wanted, true);
    /* Visitors last, so that an event of the PMU leads. */
    for (int visitors = 0; visitors <= 1; visitors++)
        LIST_EACH(wanted, *set)
            if (counts_in(packing->domain, wanted, false) != visitors &&
                !(group && planned_group_member(group, wanted)))
                has_room &= draft_add(draft, packing->domain, wanted, true);

    *ret = has_room ? OUTCOME_RUNS : OUTCOME_REFUSED;
    if (!has_room || packing->domain->kind == PMU_SOFTWARE)
        return 0;
    CLEANUP(trial_done) Trial trial = {0};
    int r =
        trial_run(planner->resolver->access, packing->domain, draft->slots, draft->slot_count, &trial, planner->error);
    *ret = trial.outcome;
    return r;
}

static bool group_name_is_taken(const Packing *packing, const char *name) {
    LIST_EACH(group, packing->layout->groups)
        if (group->name && text_equal(group->name, name))
            return true;
    return false;
}

static int name_group(const Packing *packing, PlannedGroup *group, const char *stem) {
    Arena *arena = packing->planner->resolver->arena;
    const char *prefix = packing->layout->for_cgroups ? "cgroup-" : "";
    const char *name = arena_printf(arena, "%s%s", prefix, stem);
    for (size_t number = 2; name && group_name_is_taken(packing, name); number++)
        name = arena_printf(arena, "%s%s-%zu", prefix, stem, number);
    group->name = name;
    return name ? 0 : error_no_memory(packing->planner->error);
}

static int start_group(const Packing *packing, const Draft *draft, Outcome outcome, PlannedGroup **ret) {
    const Domain *domain = packing->domain;
    bool is_only_core_pmu = domain->kind == PMU_CORE && packing->planner->resolver->machine->core_types.count == 1;
    int r = planner_add_group(packing->planner, packing->layout, domain, ret);
    if (r < 0)
        return r;
    (*ret)->crowded_out = outcome == OUTCOME_NO_ROOM;
    r = name_group(packing, *ret, is_only_core_pmu ? "hardware" : domain->pmu);
    return r < 0 ? r : draft_store(draft, packing->planner, *ret);
}

/* Whether some event of the set has no room even alone. Then splitting the set would not help. */
static int has_blocked_event(const Packing *packing, const WantedEvents *set, bool *ret) {
    Draft draft;
    *ret = false;
    for (size_t i = 0; i < set->count && !*ret; i++) {
        Outcome outcome;
        int r = try_adding(packing, NULL, &(WantedEvents){&set->items[i], 1}, &draft, &outcome);
        if (r < 0)
            return r;
        *ret = outcome == OUTCOME_NO_ROOM;
    }
    return 0;
}

/* `alone` is how the set fares by itself. A group takes it only if it fares no worse. */
static int join_group(const Packing *packing, const WantedEvents *set, Outcome alone, PlannedGroup **ret) {
    for (size_t shared = set->count; shared-- > 0;) {
        LIST_EACH(group, packing->layout->groups) {
            if (group->domain != packing->domain || group->written || overlap(group, set) != shared ||
                group->crowded_out != (alone == OUTCOME_NO_ROOM))
                continue;
            Draft draft;
            Outcome outcome;
            int r = try_adding(packing, group, set, &draft, &outcome);
            if (r < 0)
                return r;
            if (outcome == alone && (outcome == OUTCOME_RUNS || draft.slot_count <= SAFE_GROUP_SIZE)) {
                *ret = group;
                return draft_store(&draft, packing->planner, group);
            }
        }
    }
    return 0;
}

static PlannedGroup *find_holder(const Packing *packing, const WantedEvents *set) {
    bool all_loose = true;
    LIST_EACH(wanted, *set)
        all_loose &= wanted->loose;
    LIST_EACH(group, packing->layout->groups)
        if (group->domain == packing->domain && overlap(group, set) == set->count &&
            !(group->written && group->crowded_out && all_loose))
            return group;
    return NULL;
}

/* Gives the group that holds the whole set, or NULL when none can. */
static int place_set(const Packing *packing, const WantedEvents *set, PlannedGroup **ret) {
    if ((*ret = find_holder(packing, set)))
        return 0;
    Draft draft;
    Outcome alone;
    bool blocked = true;
    int r = try_adding(packing, NULL, set, &draft, &alone);
    if (r >= 0 && alone == OUTCOME_NO_ROOM && set->count > 1)
        r = has_blocked_event(packing, set, &blocked);
    if (r < 0 || !blocked || (alone == OUTCOME_REFUSED && set->count > 1))
        return r;
    r = join_group(packing, set, alone, ret);
    return r < 0 || *ret ? r : start_group(packing, &draft, alone, ret);
}

/* Whether this domain hosts a metric that is counted per CPU: the cores' if it has an event of theirs, and so on. */
static bool hosts(const Domain *domain, const PlannedMetric *metric) {
    const WantedEvent *host = NULL;
    LIST_EACH(wanted, metric->inputs) {
        if (!counts_in(domain, wanted, true))
            return false;
        if (!host || wanted->event.kind == PMU_CORE ||
            (wanted->event.kind == PMU_PER_CPU && host->event.kind == PMU_SOFTWARE))
            host = wanted;
    }
    return host && counts_in(domain, host, false);
}

static int place_metric(const Packing *packing, PlannedMetric *metric) {
    PlannedGroup *home;
    if (metric->scope == SCOPE_UNCORE) {
        /* Its inputs can be on several PMUs. Those that share one still share a group where they fit. */
        WantedEvent *found[FORMULA_MAX_INPUTS];
        WantedEvents here = {found, 0};
        LIST_EACH(wanted, metric->inputs)
            if (wanted->loose && counts_in(packing->domain, wanted, false))
                found[here.count++] = wanted;
        return here.count > 1 ? place_set(packing, &here, &home) : 0;
    }

    if (!hosts(packing->domain, metric))
        return 0;
    int r = place_set(packing, &metric->inputs, &home);
    if (r < 0)
        return r;
    metric->split |= !home;
    if (home && !LIST_APPEND(packing->planner->resolver->arena, metric->homes, home))
        return error_no_memory(packing->planner->error);
    return 0;
}

static int pack_domain(const Packing *packing) {
    int r = 0;
    for (size_t size = FORMULA_MAX_INPUTS; size > 0; size--)
        LIST_EACH(metric, packing->layout->metrics)
            if (r >= 0 && metric->inputs.count == size)
                r = place_metric(packing, metric);
    LIST_EACH(wanted, packing->layout->events) {
        PlannedGroup *unused;
        if (r >= 0 && wanted->loose && counts_in(packing->domain, wanted, false))
            r = place_set(packing, &(WantedEvents){&wanted, 1}, &unused);
    }
    return r;
}

/* Missing events get a group too, with no counters, so that each can be reported with its reason. */
static int list_missing(const Packing *packing, const char **name) {
    PlannedGroup *group = NULL;
    LIST_EACH(wanted, packing->layout->events) {
        const EventCode *code = domain_code(packing->domain, wanted, false);
        if (!wanted->loose || !code || !code->missing)
            continue;
        int r = group ? 0 : planner_add_group(packing->planner, packing->layout, packing->domain, &group);
        if (r >= 0 && !*name && (r = name_group(packing, group, "none")) >= 0)
            *name = group->name;
        if (r < 0)
            return r;
        group->name = *name;
        if (!LIST_APPEND(packing->planner->resolver->arena, group->members, (Member){wanted, code, 0}))
            return error_no_memory(packing->planner->error);
    }
    return 0;
}

int planner_pack(Planner *planner, Layout *layout) {
    const char *name_for_missing = NULL;
    int r = 0;
    for (size_t i = 0; r >= 0 && i < planner->domains.count; i++)
        r = pack_domain(&(Packing){planner, layout, planner->domains.items[i]});
    for (size_t i = 0; r >= 0 && i < planner->domains.count; i++)
        r = list_missing(&(Packing){planner, layout, planner->domains.items[i]}, &name_for_missing);
    return r;
}
