/* Decides which groups each series takes its counts from.
 *
 * An event can be in several groups. On each CPU exactly one of them is the source of the event's own series, so that
 * nothing is counted twice. A metric must take all its inputs from one group, to have them from the same moments; where
 * that is not the source of an input's own series, the metric gets a second series for that input. */

#include <assert.h>

#include "common/events/placement.h"
#include "daemon/plan/planner.h"

/* How much of the time a group can be expected to run, from least to most. */
typedef enum Reliability {
    NEVER_RUNS,
    WRITTEN, /* The user chose its size, so it may be the first to starve. */
    PACKED,
    PINNED,
    NEEDS_NO_COUNTER,
} Reliability;

static Reliability reliability_of(const PlannedGroup *group) {
    if (group->crowded_out)
        return NEVER_RUNS;
    if (!group->has_hardware)
        return NEEDS_NO_COUNTER;
    if (group->pinned)
        return PINNED;
    return group->written ? WRITTEN : PACKED;
}

static bool is_on_every_cpu(const PlannedGroup *group) {
    return group->domain->kind == PMU_SOFTWARE || group->domain->kind == PMU_PER_CPU;
}

/* Whether `other` is to be the source where both groups have the event. Groups of two core types, or of two uncore
 * PMUs, count in different places, so neither displaces the other. */
static bool displaces(const PlannedGroup *other, const PlannedGroup *group) {
    if (is_on_every_cpu(other) != is_on_every_cpu(group))
        return is_on_every_cpu(other);
    if (!is_on_every_cpu(other) && other->domain != group->domain)
        return false;
    if (reliability_of(other) != reliability_of(group))
        return reliability_of(other) > reliability_of(group);
    return other->index < group->index;
}

static bool is_source(const Layout *layout, const PlannedGroup *group, const WantedEvent *wanted) {
    LIST_EACH(other, layout->groups)
        if (planned_group_member(other, wanted) && displaces(other, group))
            return false;
    return planned_group_member(group, wanted) != NULL;
}

static int add_series(const Planner *planner, Layout *layout, PlannedSeries settings, PlannedSeries **ret) {
    assert(settings.sources.count > 0);
    Arena *arena = planner->resolver->arena;
    PlannedSeries *series = ARENA_NEW(arena, PlannedSeries);
    if (!series || !LIST_APPEND(arena, layout->series, series))
        return error_no_memory(planner->error);
    *series = settings;
    series->index = layout->series.count - 1;

    size_t places = 0;
    LIST_EACH(group, series->sources)
        places += group->domain->places;
    LIST_EACH(group, series->sources) {
        const Member *member = planned_group_member(group, series->wanted);
        assert(member);
        Feed feed = {.slot = member->slot,
                     .series = series->index,
                     .scale = member->code->scale,
                     .share = 1 / (double)MAX(places, 1)};
        if (!LIST_APPEND(arena, group->feeds, feed))
            return error_no_memory(planner->error);
    }
    *ret = series;
    return 0;
}

static int connect_event(const Planner *planner, Layout *layout, WantedEvent *wanted) {
    PlannedSeries series = {.wanted = wanted};
    LIST_EACH(group, layout->groups)
        if (is_source(layout, group, wanted) && !LIST_APPEND(planner->resolver->arena, series.sources, group))
            return error_no_memory(planner->error);
    if (series.sources.count > 0)
        return add_series(planner, layout, series, &wanted->series);
    assert(event_missing_everywhere(&wanted->event));
    return 0;
}

/* Whether the series comes from the metric's own groups. It may also come from a core type where the metric has no
 * group, if that is because another input is missing there: such CPUs then drop out of the metric by themselves. */
static bool suits_metric(const PlannedSeries *series, const PlannedMetric *metric) {
    size_t shared = 0;
    LIST_EACH(group, metric->groups)
        LIST_EACH(source, series->sources)
            if (source == group)
                shared++;
    if (shared < metric->groups.count)
        return false;
    return !metric->split || shared == series->sources.count;
}

static int connect_input(const Planner *planner, Layout *layout, PlannedMetric *metric, size_t input) {
    const WantedEvent *wanted = metric->inputs.items[input];
    LIST_EACH(series, layout->series) {
        if (series->wanted == wanted && suits_metric(series, metric)) {
            metric->series[input] = series;
            return 0;
        }
    }
    PlannedSeries *second = NULL;
    int r = add_series(planner, layout,
                       (PlannedSeries){.wanted = wanted, .metric = metric->name, .sources = metric->groups}, &second);
    metric->series[input] = second;
    return r;
}

static int connect_metric(const Planner *planner, Layout *layout, PlannedMetric *metric) {
    if (metric->unavailable)
        return 0;
    bool has_group = metric->groups.count > 0;
    bool spans_groups = metric->scope == SCOPE_UNCORE || (metric->split && formula_may_span_groups(metric->formula));
    if (!has_group && !spans_groups) {
        metric->unavailable = metric->split ? REASON_NO_FIT : REASON_NO_CORE_TYPE;
        return 0;
    }

    for (size_t i = 0; i < metric->inputs.count; i++) {
        metric->series[i] = metric->inputs.items[i]->series;
        int r = has_group ? connect_input(planner, layout, metric, i) : 0;
        if (r < 0)
            return r;
        assert(metric->series[i]);
    }
    return 0;
}

int planner_connect_series(const Planner *planner, Layout *layout) {
    int r = 0;
    for (size_t i = 0; r >= 0 && i < layout->events.count; i++)
        r = connect_event(planner, layout, layout->events.items[i]);
    for (size_t i = 0; r >= 0 && i < layout->metrics.count; i++)
        r = connect_metric(planner, layout, layout->metrics.items[i]);
    return r;
}
