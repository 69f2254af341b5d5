#include "daemon/control/totals.h"

#include "daemon/control/call.h"

static bool is_chosen(const Sampler *sampler, Scope scope, size_t lane, const CpuList *only) {
    return !only || scope == SCOPE_UNCORE || cpu_list_has(only, sampler->sites.cpus.items[lane].place.cpu);
}

static bool has_counted(const Sampler *sampler, const PlannedSeries *series, size_t lane) {
    const Track *track = meter_track(sampler->machine, series);
    return lane < track->lane_count && track->lanes[lane].counted;
}

/* With a `metric` of CPUs, only over those that count all its inputs. */
static double sum_series(const Sampler *sampler, const PlannedSeries *series, const PlannedMetric *metric,
                         const CpuList *only) {
    const Track *track = meter_track(sampler->machine, series);
    double sum = 0;
    for (size_t lane = 0; lane < track->lane_count; lane++) {
        bool is_in = is_chosen(sampler, series->wanted->scope, lane, only);
        for (size_t i = 0; metric && metric->scope == SCOPE_CPU && i < metric->inputs.count; i++)
            is_in &= has_counted(sampler, metric->series[i], lane);
        if (is_in)
            sum += (double)track->lanes[lane].total.whole + track->lanes[lane].total.rest;
    }
    return sum;
}

static json_t *event_json(const Sampler *sampler, const WantedEvent *wanted, const CpuList *only) {
    double raw = 0;
    uint64_t enabled_us = 0, running_us = 0;
    LIST_EACH(plan, wanted->series->sources) {
        const Group *group = meter_group(sampler->machine, plan);
        const Member *member = planned_group_member(plan, wanted);
        for (size_t site = 0; site < group->site_count; site++) {
            if (!is_chosen(sampler, wanted->scope, site, only))
                continue;
            raw += (double)group->raw[site * plan->slots.count + member->slot] * member->code->scale;
            enabled_us += group->times[site].enabled_ns / NS_PER_US;
            running_us += group->times[site].running_ns / NS_PER_US;
        }
    }
    return json_pack("{so ss so so so sI sI}", "event", json_text(wanted->event.name), "scope",
                     scope_name(wanted->scope), "unit", json_text(wanted->event.unit), "count",
                     json_number(sum_series(sampler, wanted->series, NULL, only)), "raw", json_number(raw),
                     "enabled_us", (json_int_t)enabled_us, "running_us", (json_int_t)running_us);
}

static json_t *metric_json(const Sampler *sampler, const PlannedMetric *metric, const CpuList *only) {
    json_t *counts = json_array();
    for (size_t i = 0; i < metric->inputs.count; i++)
        counts = json_push(counts, json_number(sum_series(sampler, metric->series[i], metric, only)));
    return json_pack("{so so so so}", "name", json_text(metric->name), "formula", json_text(metric->formula->text),
                     "unit", json_text(metric->unit), "counts", counts);
}

/* A gauge has no total, and a whole socket's count has no ratio to that of some CPUs. */
static bool has_totals(const PlannedMetric *metric, const CpuList *only) {
    LIST_EACH(wanted, metric->inputs)
        if (wanted->event.snapshot || (only && wanted->scope != metric->scope))
            return false;
    return !metric->unavailable;
}

json_t *totals_json(const Sampler *sampler, const CpuList *only) {
    const Layout *layout = &sampler->setup->whole_machine;
    json_t *events = json_array(), *metrics = json_array();
    LIST_EACH(wanted, layout->events)
        if (wanted->series && !wanted->event.snapshot)
            events = json_push(events, event_json(sampler, wanted, only));
    LIST_EACH(metric, layout->metrics)
        if (has_totals(metric, only))
            metrics = json_push(metrics, metric_json(sampler, metric, only));
    return json_pack("{sI so so}", "clock_us", (json_int_t)(sampler->read_ns / NS_PER_US), "events", events, "metrics",
                     metrics);
}
