#include "daemon/control/status.h"

#include <stdlib.h>
#include <sys/utsname.h>

#include "common/linux/os.h"
#include "daemon/control/call.h"
#include "daemon/control/history-info.h"
#include "daemon/status/health.h"
#include "daemon/status/warnings.h"

static json_t *machine_json(const Machine *machine) {
    struct utsname names = {0};
    uname(&names);
    /* In a pod, the kernel gives the pod's name, though the counts are the node's. */
    const char *hostname = getenv("PMUD_HOSTNAME");
    if (!hostname || !hostname[0])
        hostname = names.nodename;
    return json_pack("{so so so so sb}", "hostname", json_text(hostname), "kernel", json_text(names.release),
                     "cpu_model", json_text(machine->model.id), "cpu_name", json_text(machine->model.name), "guest",
                     machine->model.guest);
}

static json_t *cpus_json(const Store *store, const Machine *machine) {
    const Lanes *lanes = &store->cpus;
    json_t *cpus = json_array();
    CpuList wanted = {0};
    for (size_t i = 0; i < lanes->count; i++)
        if (lanes->items[i].wanted)
            cpu_list_add(&wanted, lanes->items[i].place.cpu);
    /* Lanes are mostly in the order of their CPUs, so the search goes on from the last. */
    size_t index = 0;
    CPU_LIST_FOREACH(cpu, &wanted) {
        while (lanes->items[index].place.cpu != cpu)
            index = index + 1 < lanes->count ? index + 1 : 0;
        const Lane *lane = &lanes->items[index];
        cpus = json_push(cpus, json_pack("{si si si si si ss sb}", "cpu", cpu, "socket", lane->place.socket, "core",
                                         lane->place.core, "node", lane->place.node, "l3", lane->place.l3, "core_type",
                                         lane_core_type_label(lane, machine), "online", lane->online));
    }
    return cpus;
}

static json_t *reason_json(const Health *health, const EventCode *missing) {
    Message reason;
    if (missing)
        return json_text(missing->missing);
    return health_reason(health, &reason) ? json_text(reason.text) : json_null();
}

static json_t *coverage_json(const Health *health) {
    return health->state == STATE_PAUSED ? json_null() : json_number(health_coverage(health));
}

static json_t *push_events(json_t *events, const Status *status, const Layout *layout) {
    LIST_EACH(wanted, layout->events) {
        const Event *event = &wanted->event;
        Health health = health_of_event(status, wanted);
        events = json_push(
            events,
            json_pack("{so so ss so sb sb sb ss so so}", "name", json_text(event->name), "spelling",
                      json_text(event->spelling), "scope", scope_name(wanted->scope), "unit", json_text(event->unit),
                      "hardware", event->kind == PMU_CORE || event->kind == PMU_UNCORE, "snapshot", event->snapshot,
                      "fallback", event->fallback, "state", state_name(health.state), "reason",
                      reason_json(&health, event_missing_everywhere(event)), "coverage", coverage_json(&health)));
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
                                         !metric->unavailable, "reason", json_text(metric->unavailable)));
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

static json_t *push_groups(json_t *groups, const Status *status, const Layout *layout) {
    LIST_EACH(group, layout->groups) {
        Health health = health_of_group(status, group);
        groups =
            json_push(groups, json_pack("{so ss so sb sb ss so so sI sI so}", "name", json_text(group->name), "scope",
                                        scope_name(group->scope), "pmu", json_text(group->domain->pmu), "pinned",
                                        group->pinned, "exclusive", group->exclusive, "state", state_name(health.state),
                                        "reason", reason_json(&health, NULL), "coverage", coverage_json(&health),
                                        "places", (json_int_t)health.counters.wanted, "counting_places",
                                        (json_int_t)health.counters.counting, "events", members_json(group, &health)));
    }
    return groups;
}

static json_t *notices_json(const Store *store, const Archive *archive, const Status *status) {
    json_t *notices = json_array();
    Message message;
    for (Warning warning = 0; warning < WARNING_COUNT; warning++) {
        if (warning == WARNING_CGROUPS)
            LIST_EACH(notice, status->setup->notices)
                notices = json_push(notices, json_text(notice));
        if (warning_describe(status, store, warning, &message))
            notices = json_push(notices, json_text(message.text));
    }
    return archive && archive->problem.text[0] ? json_push(notices, json_text(archive->problem.text)) : notices;
}

static json_t *cgroups_json(const Status *status) {
    const Setup *setup = status->setup;
    if (setup->config.cgroups.patterns.count == 0)
        return json_null();
    return json_pack("{sI sI sI so}", "counted", (json_int_t)status->cgroups.counted, "left_out",
                     (json_int_t)status->cgroups.left_out, "max", (json_int_t)attribution_max_cgroups(setup), "reason",
                     json_text(setup->cgroup_root.problem));
}

static json_t *attribution_json(const Status *status) {
    const Setup *setup = status->setup;
    const AttributionStatus *attribution = &status->attribution;
    bool is_by_bpf = setup->attribution.mode == ATTRIBUTION_BPF;
    Message lost;
    const char *reason = describe_lost_detail(status, &lost) ? lost.text : setup->attribution.reason;
    const JsonField fields[] = {
        {"mode", json_string(ATTRIBUTION_MODES[setup->attribution.mode])},
        {"detail", json_string(DETAIL_NAMES[status_detail(status)])},
        {"reason", json_text(reason)},
        {"cgroup_problem", json_text(setup->cgroup_root.problem)},
        {"processes", json_integer(is_by_bpf ? (json_int_t)setup->config.attribution.processes : 0)},
        {"max_overhead", json_real(setup->config.attribution.max_overhead)},
        {"overhead", is_by_bpf ? json_real(attribution->overhead) : json_null()},
        {"switch_us", is_by_bpf ? json_real(attribution->switch_ns / NS_PER_US) : json_null()},
        {"back_offs", json_integer((json_int_t)attribution->back_offs)},
    };
    return json_object_of(fields, ELEMENTS(fields));
}

static json_t *cost_json(const Status *status, RunInfo *info) {
    Usage usage =
        run_info_usage(info, status->counter_descriptors + status_cgroup_descriptors(status), status->read_ns);
    return json_pack("{sf sf sf sI sI sI sI}", "sweep_us", (double)status->usual_sweep_ns / NS_PER_US, "overhead",
                     status_overhead(status), "cpu_seconds", usage.cpu_seconds, "resident_bytes",
                     (json_int_t)usage.resident_bytes, "counter_descriptors", (json_int_t)status->counter_descriptors,
                     "missed_ticks", (json_int_t)status->missed_ticks, "reopens", (json_int_t)status->reopens);
}

static json_t *additions_json(const Store *store, const Amendments *amendments) {
    json_t *additions = json_array();
    for (const Addition *each = amendments->additions; each < amendments->additions + amendments->addition_count;
         each++)
        additions = json_push(additions, json_pack("{so so}", "name", json_text(each->text), "until_us",
                                                   wall_time_json(store, each->until_ns)));
    return additions;
}

json_t *status_json(const Store *store, const Archive *archive, const Status *status, RunInfo *info) {
    const Setup *setup = status->setup;
    const Layout *machine = &setup->whole_machine, *cgroups = &setup->per_cgroup;
    const JsonField fields[] = {
        {"version", json_string(PMUD_VERSION)},
        {"pid", json_integer(getpid())},
        {"machine", machine_json(&setup->machine)},
        {"now_us", wall_time_json(store, os_now_ns())},
        {"started_us", wall_time_json(store, status->started_ns)},
        {"interval_us", json_integer((json_int_t)(status->interval_ns / NS_PER_US))},
        {"auto_interval", json_boolean(setup->config.interval_ns == 0)},
        {"paused", json_boolean(status->paused)},
        {"paused_until_us", wall_time_json(store, status->paused ? status->paused_until_ns : TIME_NEVER)},
        {"reload_error", json_text(info->reload_failed ? info->reload_error.message : NULL)},
        {"notices", notices_json(store, archive, status)},
        {"additions", additions_json(store, &setup->amendments)},
        {"cpus", cpus_json(store, &setup->machine)},
        {"events", push_events(push_events(json_array(), status, machine), status, cgroups)},
        {"metrics", push_metrics(push_metrics(json_array(), machine), cgroups)},
        {"groups", push_groups(push_groups(json_array(), status, machine), status, &setup->exported)},
        {"attribution", attribution_json(status)},
        {"cgroups", cgroups_json(status)},
        {"history", history_info(store, archive, status)},
        {"cost", cost_json(status, info)},
    };
    return json_object_of(fields, ELEMENTS(fields));
}
