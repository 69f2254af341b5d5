#include "daemon/control/totals.h"

#include <assert.h>

#include "common/base/json.h"
#include "common/base/text.h"
#include "common/linux/os.h"

typedef struct Totals {
    const Store *store;
    const Status *status;
    const CpuList *only;
} Totals;

static const Series *series_of(const Totals *totals, const PlannedSeries *planned) {
    const Series *series = store_fed_series_of(totals->store, planned->wanted->event.name,
                                               planned->metric ? planned->metric : "", planned->wanted->scope);
    assert(series);
    return series;
}

static bool is_chosen(const Totals *totals, Scope scope, size_t lane) {
    return !totals->only || scope == SCOPE_UNCORE ||
           cpu_list_has(totals->only, totals->store->cpus.items[lane].place.cpu);
}

static bool all_have_counted(const Series *const *series, size_t count, size_t lane) {
    for (size_t i = 0; i < count; i++)
        if (lane >= series[i]->machine.lane_count || !series[i]->machine.lanes[lane].has_total)
            return false;
    return true;
}

/* Only over the lanes on which all its `companions` count too. */
static double sum_series(const Totals *totals, const Series *series, const Series *const *companions, size_t count) {
    double sum = 0;
    for (size_t lane = 0; lane < series->machine.lane_count; lane++)
        if (is_chosen(totals, series->key.scope, lane) && all_have_counted(companions, count, lane))
            sum += total_value(&series->machine.lanes[lane].total);
    return sum;
}

/* Both parts only grow, so their sum changes whenever one does. */
static json_int_t epoch_of(const Totals *totals, const Series *series) {
    uint64_t epoch = series->epoch;
    if (series->key.scope == SCOPE_CPU)
        epoch += totals->store->cpus_epoch;
    return (json_int_t)epoch;
}

static json_t *event_json(const Totals *totals, const WantedEvent *wanted) {
    const Series *series = series_of(totals, wanted->series);
    double raw = 0;
    uint64_t enabled_us = 0, running_us = 0;
    LIST_EACH(plan, wanted->series->sources) {
        const GroupStatus *group = status_of_group(totals->status, plan);
        const Member *member = planned_group_member(plan, wanted);
        for (size_t lane = 0; lane < group->lane_count; lane++) {
            if (!is_chosen(totals, wanted->scope, lane))
                continue;
            raw += (double)group_status_raw(group, plan, lane)[member->slot] * member->code->scale;
            enabled_us += group->lanes[lane].times.enabled_ns / NS_PER_US;
            running_us += group->lanes[lane].times.running_ns / NS_PER_US;
        }
    }
    return json_pack("{so ss so so so sI sI sI sf}", "event", json_text(wanted->event.name), "scope",
                     scope_name(wanted->scope), "unit", json_text(wanted->event.unit), "count",
                     json_number(sum_series(totals, series, NULL, 0)), "raw", json_number(raw), "enabled_us",
                     (json_int_t)enabled_us, "running_us", (json_int_t)running_us, "epoch", epoch_of(totals, series),
                     "unmeasured_seconds", series->machine.gap_seconds);
}

static json_t *metric_json(const Totals *totals, const PlannedMetric *metric) {
    const Series *inputs[FORMULA_MAX_INPUTS];
    json_int_t epoch = 0;
    double unmeasured_seconds = 0;
    for (size_t i = 0; i < metric->inputs.count; i++) {
        inputs[i] = series_of(totals, metric->series[i]);
        epoch = MAX(epoch, epoch_of(totals, inputs[i]));
        unmeasured_seconds += inputs[i]->machine.gap_seconds / (double)metric->inputs.count;
    }
    /* A ratio's parts must cover the same CPUs. */
    size_t companions = metric->scope == SCOPE_CPU ? metric->inputs.count : 0;
    json_t *counts = json_array();
    for (size_t i = 0; i < metric->inputs.count; i++)
        counts = json_push(counts, json_number(sum_series(totals, inputs[i], inputs, companions)));
    return json_pack("{so so so so sI sf}", "name", json_text(metric->name), "formula",
                     json_text(metric->formula->text), "unit", json_text(metric->unit), "counts", counts, "epoch",
                     epoch, "unmeasured_seconds", unmeasured_seconds);
}

/* A gauge has no total, and a whole socket's count has no ratio to that of some CPUs. */
static bool has_totals(const PlannedMetric *metric, const CpuList *only) {
    LIST_EACH(wanted, metric->inputs)
        if (wanted->event.snapshot || (only && wanted->scope != metric->scope))
            return false;
    return !metric->unavailable;
}

json_t *totals_json(const Store *store, const Status *status, const CpuList *only) {
    const Totals totals = {store, status, only};
    const Layout *layout = &status->setup->whole_machine;
    json_t *events = json_array(), *metrics = json_array();
    LIST_EACH(wanted, layout->events)
        if (wanted->series && !wanted->event.snapshot)
            events = json_push(events, event_json(&totals, wanted));
    LIST_EACH(metric, layout->metrics)
        if (has_totals(metric, only))
            metrics = json_push(metrics, metric_json(&totals, metric));
    uint64_t clock_ns = MAX(status->read_ns, CLOCK_ORIGIN_NS) - CLOCK_ORIGIN_NS;
    return json_pack("{sI so so}", "clock_us", (json_int_t)(clock_ns / NS_PER_US), "events", events, "metrics",
                     metrics);
}
