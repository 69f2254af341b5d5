/* A metric brings its events along. Where it can have no value, they would take counters from the others for nothing:
 * on a CPU with two counters, the profile topdown would multiplex seven events and show no share. */

#include "common/events/placement.h"
#include "daemon/plan/draft.h"
#include "daemon/plan/membership.h"

/* Returns 1 when the inputs fit on some PMU, 0 when not, or an error. */
static int inputs_fit_somewhere(const Planner *planner, PlannedMetric *metric) {
    LIST_EACH(domain, planner->domains) {
        if (!belong_together_on(domain, &metric->inputs))
            continue;
        Draft draft;
        Outcome outcome;
        int r = draft_try(planner, domain, NULL, &metric->inputs, &draft, &outcome);
        if (r >= 0)
            r = events_need_splitting(planner, domain, &metric->inputs, outcome);
        if (r <= 0)
            return r < 0 ? r : 1;
        metric->split = true;
    }
    return 0;
}

static bool is_in_one_group(const Layout *layout, const WantedEvents *events) {
    LIST_EACH(group, layout->groups)
        if (planned_group_overlap(group, events) == events->count)
            return true;
    return false;
}

/* Sets `unavailable` if the metric can have no value. */
static int judge_metric(const Planner *planner, const Layout *layout, PlannedMetric *metric) {
    LIST_EACH(wanted, metric->inputs) {
        const EventCode *code = event_missing_everywhere(&wanted->event);
        if (!code)
            continue;
        metric->unavailable = arena_printf(planner->resolver->arena, "%s: %s", wanted->event.name, code->missing);
        return metric->unavailable ? 0 : error_no_memory(planner->error);
    }
    if (!metric->formula || metric->scope == SCOPE_UNCORE || formula_may_span_groups(metric->formula) ||
        is_in_one_group(layout, &metric->inputs))
        return 0;

    int r = inputs_fit_somewhere(planner, metric);
    if (r == 0)
        metric->unavailable = metric->split ? REASON_NO_FIT : REASON_NO_CORE_TYPE;
    return r;
}

static bool is_needed(const Layout *layout, const WantedEvent *wanted) {
    /* An event that takes no counter does no harm, and a missing one stays to be reported. */
    if (wanted->named || wanted->event.kind != PMU_CORE || event_missing_everywhere(&wanted->event))
        return true;
    LIST_EACH(metric, layout->metrics)
        if (metric->named && !metric->unavailable && wanted_events_contain(&metric->inputs, wanted))
            return true;
    return false;
}

static bool has_all_inputs(const Layout *layout, const PlannedMetric *metric) {
    LIST_EACH(wanted, metric->inputs)
        if (!wanted_events_contain(&layout->events, wanted))
            return false;
    return true;
}

int planner_prune(const Planner *planner, Layout *layout) {
    LIST_EACH(metric, layout->metrics) {
        int r = judge_metric(planner, layout, metric);
        if (r < 0)
            return r;
    }

    size_t kept = 0;
    LIST_EACH(wanted, layout->events)
        if (is_needed(layout, wanted))
            layout->events.items[kept++] = wanted;
    layout->events.count = kept;

    /* A metric that nobody named is there only because its events were. */
    kept = 0;
    LIST_EACH(metric, layout->metrics)
        if (metric->named || has_all_inputs(layout, metric))
            layout->metrics.items[kept++] = metric;
    layout->metrics.count = kept;
    return 0;
}
