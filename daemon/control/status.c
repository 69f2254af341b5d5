#include "daemon/control/status.h"

#include <sys/utsname.h>

#include "common/linux/os.h"
#include "daemon/control/call.h"
#include "daemon/status/health.h"
#include "daemon/count/sampler-history.h"
#include "daemon/status/warnings.h"

static json_int_t microseconds(uint64_t ns) {
    return (json_int_t)(ns / NS_PER_US);
}

static json_t *wall_time_or_null(bool is_set, uint64_t time_ns) {
    return is_set ? json_integer(microseconds(time_ns + (os_wall_ns() - os_now_ns()))) : json_null();
}

static json_t *text_or_null(const char *text) {
    return text ? json_text(text) : json_null();
}

static json_t *machine_json(const Machine *machine) {
    struct utsname names = {0};
    uname(&names);
    return json_pack("{so so so so sb}", "hostname", json_text(names.nodename), "kernel", json_text(names.release),
                     "cpu_model", json_text(machine->model.id), "cpu_name", json_text(machine->model.name), "guest",
                     machine->model.guest);
}

static json_t *cpus_json(const Sampler *sampler) {
    const SiteTable *table = &sampler->sites.cpus;
    json_t *cpus = json_array();
    CpuList wanted = {0};
    for (size_t i = 0; i < table->count; i++)
        if (table->items[i].wanted)
            cpu_list_add(&wanted, table->items[i].place.cpu);
    size_t lane = 0;
    CPU_LIST_FOREACH(cpu, &wanted) {
        while (table->items[lane].place.cpu != cpu)
            lane = lane + 1 < table->count ? lane + 1 : 0;
        const Site *site = &table->items[lane];
        cpus = json_push(cpus, json_pack("{si si si si si ss sb}", "cpu", cpu, "socket", site->place.socket, "core",
                                         site->place.core, "node", site->place.node, "l3", site->place.l3, "core_type",
                                         site_core_type_label(site, &sampler->setup->machine), "online", site->online));
    }
    return cpus;
}

static json_t *reason_json(const Health *health, const EventCode *missing) {
    Error reason;
    return text_or_null(missing ? missing->missing : health_reason(health, &reason) ? reason.message : NULL);
}

static json_t *coverage_json(const Health *health) {
    return health->state == STATE_PAUSED ? json_null() : json_number(health_coverage(health));
}

static json_t *push_events(json_t *events, const Sampler *sampler, const Layout *layout) {
    LIST_EACH(wanted, layout->events) {
        const Event *event = &wanted->event;
        Health health = health_of_event(sampler, wanted);
        events =
            json_push(events, json_pack("{so ss so sb sb sb ss so so}", "name", json_text(event->name), "scope",
                                        scope_name(wanted->scope), "unit", json_text(event->unit), "hardware",
                                        event->kind == PMU_CORE || event->kind == PMU_UNCORE, "snapshot",
                                        event->snapshot, "fallback", event->fallback, "state", state_name(health.state),
                                        "reason", reason_json(&health, event_missing_everywhere(event)), "coverage",
                                        coverage_json(&health)));
    }
    return events;
}

static json_t *push_metrics(json_t *metrics, const Layout *layout) {
    LIST_EACH(metric, layout->metrics)
        metrics =
            json_push(metrics, json_pack("{so ss so so so sb so}", "name", json_text(metric->name), "scope",
                                         scope_name(metric->scope), "formula",
                                         json_text(metric->formula ? metric->formula->text : ""), "unit",
                                         json_text(metric->unit), "summary", json_text(metric->summary), "available",
                                         !metric->unavailable, "reason", text_or_null(metric->unavailable)));
    return metrics;
}

static json_t *members_json(const PlannedGroup *group, const Health *health) {
    json_t *members = json_array();
    LIST_EACH(member, group->members) {
        const EventCode *missing = member.code->missing ? member.code : NULL;
        members = json_push(members, json_pack("{so ss ss so}", "event", json_text(member.wanted->event.name),
                                               "encoding", missing ? "" : encoding_format(&member.code->encoding).text,
                                               "state", state_name(missing ? state_of_missing(missing) : health->state),
                                               "reason", reason_json(health, missing)));
    }
    return members;
}

static json_t *push_groups(json_t *groups, const Sampler *sampler, const Layout *layout) {
    LIST_EACH(group, layout->groups) {
        Health health = health_of_group(sampler, group);
        groups =
            json_push(groups, json_pack("{so ss so sb sb ss so so sI sI so}", "name", json_text(group->name), "scope",
                                        scope_name(group->scope), "pmu", json_text(group->domain->pmu), "pinned",
                                        group->pinned, "exclusive", group->exclusive, "state", state_name(health.state),
                                        "reason", reason_json(&health, NULL), "coverage", coverage_json(&health),
                                        "places", (json_int_t)health.places, "counting_places",
                                        (json_int_t)health.counting_places, "events", members_json(group, &health)));
    }
    return groups;
}

static json_t *notices_json(const Sampler *sampler) {
    json_t *notices = json_array();
    Error text;
    for (Warning warning = 0; warning < WARNING_COUNT; warning++) {
        if (warning == WARNING_CGROUPS)
            LIST_EACH(notice, sampler->setup->notices)
                notices = json_push(notices, json_text(notice));
        if (warning_describe(sampler, warning, &text))
            notices = json_push(notices, json_text(text.message));
    }
    return notices;
}

static json_t *cgroups_json(const Sampler *sampler) {
    const Setup *setup = sampler->setup;
    if (setup->config.cgroups.patterns.count == 0)
        return json_null();
    return json_pack("{sI sI sI so}", "counted", (json_int_t)sampler->cgroups.counted, "left_out",
                     (json_int_t)sampler->cgroups.left_out, "max", (json_int_t)setup->config.cgroups.max, "reason",
                     text_or_null(setup->cgroup_root.problem));
}

static json_t *history_json(const Sampler *sampler) {
    const Config *config = &sampler->setup->config;
    json_t *tiers = json_array();
    for (Tier tier = 0; tier < TIER_COUNT; tier++)
        tiers = json_push(tiers, json_pack("{sI sI sI}", "step_us",
                                           microseconds(MAX(tier_step_ns(tier), sampler->pacer.interval_ns)),
                                           "retention_us", microseconds(history_reach_ns(sampler, tier)), "wanted_us",
                                           microseconds(config->history_ns[tier])));
    uint64_t oldest_ns = timeline_oldest(&sampler->timeline);
    return json_pack("{so so sI sI}", "tiers", tiers, "oldest_us",
                     wall_time_or_null(oldest_ns < sampler->timeline.end_ns, oldest_ns), "bytes",
                     (json_int_t)history_bytes(sampler), "limit_bytes",
                     (json_int_t)MIN(config->history_memory, INT64_MAX));
}

static json_t *cost_json(const Sampler *sampler, RunInfo *info) {
    Usage usage = run_info_usage(info, sampler->ledger.descriptors + sampler->cgroups.counted, sampler->read_ns);
    double sweep_ns = (double)pacer_usual_sweep_ns(&sampler->pacer);
    return json_pack("{sf sf sf sI sI sI sI}", "sweep_us", sweep_ns / NS_PER_US, "overhead",
                     sweep_ns / (double)sampler->pacer.interval_ns, "cpu_seconds", usage.cpu_seconds, "resident_bytes",
                     (json_int_t)usage.resident_bytes, "counter_descriptors", (json_int_t)sampler->ledger.descriptors,
                     "missed_ticks", (json_int_t)sampler->missed_ticks, "reopens", (json_int_t)sampler->ledger.reopens);
}

json_t *status_json(const Sampler *sampler, RunInfo *info) {
    const Layout *machine = &sampler->setup->whole_machine, *cgroups = &sampler->setup->per_cgroup;
    uint64_t paused_until_ns = sampler_paused_until(sampler);
    return json_pack(
        "{ss si so sI so sI sb sb so so so so so so so so so so}", "version", PMUD_VERSION, "pid", getpid(), "machine",
        machine_json(&sampler->setup->machine), "now_us", microseconds(os_wall_ns()), "started_us",
        wall_time_or_null(true, sampler->started_ns), "interval_us", microseconds(sampler->pacer.interval_ns),
        "auto_interval", sampler->setup->config.interval_ns == 0, "paused", sampler->paused, "paused_until_us",
        wall_time_or_null(sampler->paused && paused_until_ns < UINT64_MAX, paused_until_ns), "reload_error",
        text_or_null(info->reload_failed ? info->reload_error.message : NULL), "notices", notices_json(sampler), "cpus",
        cpus_json(sampler), "events", push_events(push_events(json_array(), sampler, machine), sampler, cgroups),
        "metrics", push_metrics(push_metrics(json_array(), machine), cgroups), "groups",
        push_groups(push_groups(json_array(), sampler, machine), sampler, cgroups), "cgroups", cgroups_json(sampler),
        "history", history_json(sampler), "cost", cost_json(sampler, info));
}
