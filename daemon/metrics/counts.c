#include "daemon/metrics/families.h"

ValueKind total_kind(const Event *event) {
    LIST_EACH(code, event->codes)
        if (!code.missing && code.scale < 1)
            return VALUE_FINE_TOTAL;
    return VALUE_TOTAL;
}

/* The label that a lane's counts go under. */
typedef struct LaneLabel {
    const char *name;
    Digits value;
    bool is_shown;
} LaneLabel;

static LaneLabel label_of(const MetricsView *view, Scope scope, const Lane *lane) {
    Aggregate aggregate = view->status->setup->config.export.aggregate;
    if (scope == SCOPE_UNCORE || aggregate == AGGREGATE_SOCKET)
        return (LaneLabel){"socket", digits_of(lane->place.socket), true};
    if (aggregate == AGGREGATE_MACHINE)
        return (LaneLabel){.is_shown = true};
    /* A CPU that a reload has dropped stays in the sums, which must not fall. Alone, it would look idle. */
    return (LaneLabel){"cpu", digits_of(lane->place.cpu), lane->wanted};
}

static bool is_aggregated(const MetricsView *view) {
    return view->status->setup->config.export.aggregate != AGGREGATE_CPU;
}

static void add_lanes(Template *template, const MetricsView *view, Scope scope, bool gauges) {
    LIST_EACH(wanted, view->status->setup->whole_machine.events) {
        const Series *series = series_of_event(view->store, wanted);
        if (!series || wanted->scope != scope || wanted->event.snapshot != gauges)
            continue;
        ValueKind kind = gauges ? VALUE_REAL : total_kind(&wanted->event);
        for (size_t i = 0; i < series->machine.lane_count; i++) {
            const Lane *lane = &store_lanes(view->store, scope)->items[i];
            const LaneCount *count = &series->machine.lanes[i];
            LaneLabel label = label_of(view, scope, lane);
            if (!label.is_shown || (scope == SCOPE_UNCORE && !meaning_has_pmu(series->key.meaning, lane->pmu)))
                continue;
            template_series(template, "",
                            LABELS({scope == SCOPE_UNCORE ? "pmu" : NULL, lane->pmu}, {label.name, label.value.text},
                                   {"event", wanted->event.name}),
                            kind, gauges ? (ValueRef){&count->total.rest, &count->has_total} : total_of_lane(count));
        }
    }
}

static void add_raw(Template *template, const MetricsView *view, const PlannedGroup *plan) {
    const GroupStatus *group = status_of_group(view->status, plan);
    for (const Member *member = plan->members.items; member < plan->members.items + plan->members.count; member++) {
        if (member != planned_group_member(plan, member->wanted) || member->wanted->event.snapshot)
            continue;
        for (size_t i = 0; i < group->lane_count; i++) {
            const Lane *lane = &view->store->cpus.items[i];
            LaneLabel label = label_of(view, SCOPE_CPU, lane);
            if (label.is_shown && lane_is_in(lane, plan->domain))
                template_series(
                    template, "",
                    LABELS({label.name, label.value.text}, {"group", plan->name},
                           {"event", member->wanted->event.name}),
                    VALUE_COUNT,
                    (ValueRef){&group_status_raw(group, plan, i)[member->slot], &group->lanes[i].has_counted});
        }
    }
}

static void add_times(Template *template, const MetricsView *view, bool running) {
    LIST_EACH(plan, view->status->setup->whole_machine.groups) {
        const GroupStatus *group = status_of_group(view->status, plan);
        template->merges = is_aggregated(view) || plan->scope == SCOPE_UNCORE;
        for (size_t i = 0; i < group->lane_count; i++) {
            const Lane *lane = &store_lanes(view->store, plan->scope)->items[i];
            const GroupTimes *times = &group->lanes[i].times;
            LaneLabel label = label_of(view, plan->scope, lane);
            if (label.is_shown && lane_is_in(lane, plan->domain))
                template_series(template, "", LABELS({label.name, label.value.text}, {"group", plan->name}),
                                VALUE_NANOSECONDS, (ValueRef){running ? &times->running_ns : &times->enabled_ns, NULL});
        }
    }
}

static void add_gaps(Template *template, const MetricsView *view) {
    LIST_EACH(wanted, view->status->setup->whole_machine.events) {
        const Series *series = series_of_event(view->store, wanted);
        if (series)
            template_series(template, "", LABELS({"event", wanted->event.name}), VALUE_REAL,
                            (ValueRef){&series->machine.gap_seconds, NULL});
    }
}

static void add_histogram(Template *template, const Peaks *peaks, Label event) {
    static const char *const bounds[RATE_BUCKETS] = {"10",    "100",   "1000",  "10000", "100000", "1e+06",
                                                     "1e+07", "1e+08", "1e+09", "1e+10", "1e+11",  "+Inf"};
    for (size_t i = 0; i < RATE_BUCKETS; i++)
        template_series(template, "_bucket", LABELS(event, {"le", bounds[i]}), VALUE_COUNT,
                        (ValueRef){&peaks->cumulative[i], &peaks->has_histogram});
    template_series(template, "_sum", &event, 1, VALUE_REAL, (ValueRef){&peaks->sum, &peaks->has_histogram});
    template_series(template, "_count", &event, 1, VALUE_COUNT,
                    (ValueRef){&peaks->cumulative[RATE_BUCKETS - 1], &peaks->has_histogram});
}

static void add_peaks(Template *template, const MetricsView *view) {
    const WantedEvents *events = &view->status->setup->whole_machine.events;
    template_family(template, "pmu_event_peak_rate", "gauge",
                    "Highest machine-wide rate per second of one interval in the last minute.", false);
    for (size_t i = 0; i < events->count; i++) {
        const PeakRate *peak = &view->derived->peaks[i];
        if (events->items[i]->series && !events->items[i]->event.snapshot)
            template_series(template, "", LABELS({"event", events->items[i]->event.name}), VALUE_REAL,
                            (ValueRef){&peak->rate, &peak->is_known});
    }

    template_family(template, "pmu_event_interval_rate", "histogram", "Machine-wide rate per second of each interval.",
                    false);
    LIST_EACH(wanted, *events) {
        const Series *series = series_of_event(view->store, wanted);
        if (series && !wanted->event.snapshot)
            add_histogram(template, &series->machine.peaks, (Label){"event", wanted->event.name});
    }
}

void families_of_counts(Template *template, const MetricsView *view) {
    bool merges = is_aggregated(view);
    template_family(template, "pmu_events_total", "counter", "Events, corrected for multiplexing.", merges);
    add_lanes(template, view, SCOPE_CPU, false);
    template_family(template, "pmu_event_value", "gauge", "Level of an event that is not a count.", merges);
    add_lanes(template, view, SCOPE_CPU, true);
    template_family(template, "pmu_uncore_events_total", "counter", "Events outside the cores, in the event's unit.",
                    true);
    add_lanes(template, view, SCOPE_UNCORE, false);
    template_family(template, "pmu_uncore_event_value", "gauge", "Level outside the cores.", true);
    add_lanes(template, view, SCOPE_UNCORE, true);

    template_family(template, "pmu_events_raw_total", "counter", "Events as counted, uncorrected.", merges);
    LIST_EACH(plan, view->status->setup->whole_machine.groups)
        if (view->status->setup->config.export.raw && plan->scope == SCOPE_CPU)
            add_raw(template, view, plan);
    template_family(template, "pmu_group_enabled_seconds_total", "counter", "Time that a group should have counted.",
                    merges);
    add_times(template, view, false);
    template_family(template, "pmu_group_running_seconds_total", "counter", "Time that a group counted.", merges);
    add_times(template, view, true);
    template_family(template, "pmu_event_gap_seconds_total", "counter",
                    "Time whose events a total lacks, as a mean over the CPUs.", false);
    add_gaps(template, view);
    add_peaks(template, view);
}
