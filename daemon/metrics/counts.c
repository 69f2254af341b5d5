#include "daemon/metrics/families.h"

ValueKind total_kind(const Event *event) {
    LIST_EACH(code, event->codes)
        if (!code.missing && code.scale < 1)
            return VALUE_FINE_TOTAL;
    return VALUE_TOTAL;
}

typedef struct Place {
    const char *label;
    Digits value;
    bool is_shown;
} Place;

/* A CPU that a reload has dropped stays in the sums, which must not fall. Alone, it would look idle. */
static Place place_of(const Sampler *sampler, Scope scope, size_t lane) {
    const Site *site = &sites_for(&sampler->sites, scope)->items[lane];
    Aggregate aggregate = sampler->setup->config.export.aggregate;
    if (scope == SCOPE_UNCORE || aggregate == AGGREGATE_SOCKET)
        return (Place){"socket", digits_of(site->place.socket), true};
    return (Place){aggregate == AGGREGATE_CPU ? "cpu" : NULL, digits_of(site->place.cpu),
                   site->wanted || aggregate == AGGREGATE_MACHINE};
}

static bool is_aggregated(const Sampler *sampler) {
    return sampler->setup->config.export.aggregate != AGGREGATE_CPU;
}

static void add_lanes(Template *template, const Sampler *sampler, Scope scope, bool gauges) {
    LIST_EACH(wanted, sampler->setup->whole_machine.events) {
        if (!wanted->series || wanted->scope != scope || wanted->event.snapshot != gauges)
            continue;
        const Track *track = meter_track(sampler->machine, wanted->series);
        ValueKind kind = gauges ? VALUE_REAL : total_kind(&wanted->event);
        for (size_t i = 0; i < track->lane_count; i++) {
            const Site *site = &sites_for(&sampler->sites, scope)->items[i];
            const Lane *lane = &track->lanes[i];
            Place place = place_of(sampler, scope, i);
            bool is_counted_here = scope == SCOPE_CPU;
            LIST_EACH(group, wanted->series->sources)
                is_counted_here |= site_is_in(site, group->domain);
            if (place.is_shown && is_counted_here)
                template_series(template, "",
                                LABELS({scope == SCOPE_UNCORE ? "pmu" : NULL, site->pmu},
                                       {place.label, place.value.text}, {"event", wanted->event.name}),
                                kind, gauges ? (Source){&lane->total.rest, &lane->counted} : source_of_lane(lane));
        }
    }
}

static void add_raw(Template *template, const Sampler *sampler, const PlannedGroup *plan) {
    const Group *group = meter_group(sampler->machine, plan);
    for (const Member *member = plan->members.items; member < plan->members.items + plan->members.count; member++) {
        if (member != planned_group_member(plan, member->wanted) || member->wanted->event.snapshot)
            continue;
        for (size_t site = 0; site < group->site_count; site++) {
            Place place = place_of(sampler, SCOPE_CPU, site);
            if (place.is_shown && group->bank.counters[site].belongs)
                template_series(
                    template, "",
                    LABELS({place.label, place.value.text}, {"group", plan->name},
                           {"event", member->wanted->event.name}),
                    VALUE_COUNT,
                    (Source){&group->raw[site * plan->slots.count + member->slot], &group->has_counted[site]});
        }
    }
}

static void add_times(Template *template, const Sampler *sampler, bool running) {
    LIST_EACH(plan, sampler->setup->whole_machine.groups) {
        const Group *group = meter_group(sampler->machine, plan);
        template->merges = is_aggregated(sampler) || plan->scope == SCOPE_UNCORE;
        for (size_t site = 0; site < group->site_count; site++) {
            Place place = place_of(sampler, plan->scope, site);
            const GroupTimes *times = &group->times[site];
            if (place.is_shown && group->bank.counters[site].belongs)
                template_series(template, "", LABELS({place.label, place.value.text}, {"group", plan->name}),
                                VALUE_NANOSECONDS, (Source){running ? &times->running_ns : &times->enabled_ns, NULL});
        }
    }
}

static const Peaks *peaks_of(const Sampler *sampler, const WantedEvent *wanted) {
    return wanted->series && !wanted->event.snapshot ? &meter_track(sampler->machine, wanted->series)->peaks : NULL;
}

static void add_bursts(Template *template, const Sampler *sampler) {
    static const char *const bounds[RATE_BUCKETS] = {"10",    "100",   "1000",  "10000", "100000", "1e+06",
                                                      "1e+07", "1e+08", "1e+09", "1e+10", "1e+11",  "+Inf"};
    const Layout *layout = &sampler->setup->whole_machine;
    template_family(template, "pmu_event_peak_rate", "gauge",
                    "Highest machine-wide rate per second of one interval in the last minute.", false);
    LIST_EACH(wanted, layout->events) {
        const Peaks *peaks = peaks_of(sampler, wanted);
        if (peaks)
            template_series(template, "", LABELS({"event", wanted->event.name}), VALUE_REAL,
                            (Source){&peaks->peak, &peaks->has_peak});
    }

    template_family(template, "pmu_event_interval_rate", "histogram", "Machine-wide rate per second of each interval.",
                    false);
    LIST_EACH(wanted, layout->events) {
        const Peaks *peaks = peaks_of(sampler, wanted);
        const Label event = {"event", wanted->event.name};
        if (!peaks)
            continue;
        for (size_t i = 0; i < RATE_BUCKETS; i++)
            template_series(template, "_bucket", LABELS(event, {"le", bounds[i]}), VALUE_COUNT,
                            (Source){&peaks->cumulative[i], &peaks->has_histogram});
        template_series(template, "_sum", &event, 1, VALUE_REAL, (Source){&peaks->sum, &peaks->has_histogram});
        template_series(template, "_count", &event, 1, VALUE_COUNT,
                        (Source){&peaks->cumulative[RATE_BUCKETS - 1], &peaks->has_histogram});
    }
}

void families_of_counts(Template *template, const Sampler *sampler) {
    bool merges = is_aggregated(sampler);
    template_family(template, "pmu_events_total", "counter", "Events, corrected for multiplexing.", merges);
    add_lanes(template, sampler, SCOPE_CPU, false);
    template_family(template, "pmu_event_value", "gauge", "Level of an event that is not a count.", merges);
    add_lanes(template, sampler, SCOPE_CPU, true);
    template_family(template, "pmu_uncore_events_total", "counter", "Events outside the cores, in the event's unit.",
                    true);
    add_lanes(template, sampler, SCOPE_UNCORE, false);
    template_family(template, "pmu_uncore_event_value", "gauge", "Level outside the cores.", true);
    add_lanes(template, sampler, SCOPE_UNCORE, true);

    template_family(template, "pmu_events_raw_total", "counter", "Events as counted, uncorrected.", merges);
    LIST_EACH(plan, sampler->setup->whole_machine.groups)
        if (sampler->setup->config.export.raw && plan->scope == SCOPE_CPU)
            add_raw(template, sampler, plan);
    template_family(template, "pmu_group_enabled_seconds_total", "counter", "Time that a group should have counted.",
                    merges);
    add_times(template, sampler, false);
    template_family(template, "pmu_group_running_seconds_total", "counter", "Time that a group counted.", merges);
    add_times(template, sampler, true);
    template_family(template, "pmu_event_gap_seconds_total", "counter",
                    "Time whose events a total lacks, as a mean over the CPUs.", false);
    LIST_EACH(wanted, sampler->setup->whole_machine.events)
        if (wanted->series)
            template_series(template, "", LABELS({"event", wanted->event.name}), VALUE_REAL,
                            (Source){&meter_track(sampler->machine, wanted->series)->gap_seconds, NULL});
    add_bursts(template, sampler);
}
