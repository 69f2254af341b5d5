/* Decides which group feeds each series. One does on each CPU, so an event in several groups is not counted twice. */

#include "daemon/plan/planner.h"

static int rank(const PlannedGroup *group) {
    return group->crowded_out ? 0 : !group->has_hardware ? 4 : group->pinned ? 3 : !group->written ? 2 : 1;
}

static bool is_on_every_cpu(const PlannedGroup *group) {
    return group->domain->kind == PMU_SOFTWARE || group->domain->kind == PMU_PER_CPU;
}

static bool is_best_source(const Layout *layout, const PlannedGroup *group, const WantedEvent *wanted) {
    bool is_earlier = true;
    LIST_EACH(other, layout->groups) {
        is_earlier &= other != group;
        if (other == group || !planned_group_member(other, wanted))
            continue;
        if (is_on_every_cpu(other) && !is_on_every_cpu(group))
            return false;
        bool same_cpus = other->domain == group->domain || (is_on_every_cpu(other) && is_on_every_cpu(group));
        if (same_cpus && rank(other) + is_earlier > rank(group))
            return false;
    }
    return true;
}

static int add_series(const Planner *planner, Layout *layout, PlannedSeries settings, PlannedSeries **ret) {
    Arena *arena = planner->resolver->arena;
    PlannedSeries *series = ARENA_NEW(arena, PlannedSeries);
    settings.index = layout->series.count;
    if (!series || !LIST_APPEND(arena, layout->series, series))
        return error_no_memory(planner->error);
    *series = settings;
    size_t places = 0;
    LIST_EACH(group, series->sources)
        places += group->domain->places;
    LIST_EACH(group, series->sources) {
        const Member *member = planned_group_member(group, series->wanted);
        if (!LIST_APPEND(arena, group->feeds,
                         (Feed){member->slot, series->index, member->code->scale, 1 / (double)MAX(places, 1)}))
            return error_no_memory(planner->error);
    }
    *ret = series;
    return 0;
}

static int connect_event(const Planner *planner, Layout *layout, WantedEvent *wanted) {
    PlannedSeries series = {.wanted = wanted};
    LIST_EACH(group, layout->groups)
        if (planned_group_member(group, wanted) && is_best_source(layout, group, wanted) &&
            !LIST_APPEND(planner->resolver->arena, series.sources, group))
            return error_no_memory(planner->error);
    return series.sources.count > 0 ? add_series(planner, layout, series, &wanted->series) : 0;
}

/* Sources on other core types do no harm, as long as the metric lacks another input there. */
static bool serves(const PlannedSeries *series, const PlannedMetric *metric) {
    size_t found = 0;
    LIST_EACH(home, metric->homes)
        LIST_EACH(source, series->sources)
            found += source == home;
    return found == metric->homes.count && (!metric->split || found == series->sources.count);
}

static int connect_input(const Planner *planner, Layout *layout, PlannedMetric *metric, size_t input) {
    const WantedEvent *wanted = metric->inputs.items[input];
    PlannedSeries *found = metric->scope == SCOPE_UNCORE ? wanted->series : NULL;
    LIST_EACH(series, layout->series)
        if (!found && series->wanted == wanted && serves(series, metric))
            found = series;
    int r = found ? 0 : add_series(planner, layout, (PlannedSeries){0, wanted, metric->name, metric->homes}, &found);
    metric->series[input] = found;
    return r;
}

static int connect_metric(const Planner *planner, Layout *layout, PlannedMetric *metric) {
    LIST_EACH(wanted, metric->inputs) {
        const EventCode *code = event_missing_everywhere(&wanted->event);
        if (code && !metric->unavailable &&
            !(metric->unavailable =
                  arena_printf(planner->resolver->arena, "%s: %s", wanted->event.name, code->missing)))
            return error_no_memory(planner->error);
    }
    if (!metric->unavailable && metric->scope != SCOPE_UNCORE && metric->homes.count == 0)
        metric->unavailable =
            metric->split ? "its events do not fit on the free counters together" : "no core type has all its events";
    int r = 0;
    for (size_t i = 0; r >= 0 && !metric->unavailable && i < metric->inputs.count; i++)
        r = connect_input(planner, layout, metric, i);
    return r;
}

int planner_connect_series(const Planner *planner, Layout *layout) {
    int r = 0;
    for (size_t i = 0; r >= 0 && i < layout->events.count; i++)
        r = connect_event(planner, layout, layout->events.items[i]);
    for (size_t i = 0; r >= 0 && i < layout->metrics.count; i++)
        r = connect_metric(planner, layout, layout->metrics.items[i]);
    return r;
}
