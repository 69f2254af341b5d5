/* The families that say what is counted, and how the daemon is doing. */

#include "common/base/text.h"
#include "common/events/known-model.h"
#include "daemon/metrics/families.h"

static void add_members(Template *template, const Layout *layout, const GroupFlags *flags, bool as_info) {
    static const bool never = false;
    LIST_EACH(group, layout->groups) {
        const GroupFlags *own = &flags[group->index];
        LIST_EACH(member, group->members) {
            const EventCode *code = member.code;
            EncodingText encoding = code->missing ? (EncodingText){""} : encoding_format(&code->encoding);
            const Label names[] = {{"group", group->name}, {"event", member.wanted->event.name}};
            if (!as_info)
                template_series(template, "", names, 2, VALUE_FLAG,
                                code->missing ? (ValueRef){&never, NULL} : (ValueRef){&own->is_up, &own->has_cpus});
            for (State state = 0; as_info && state < STATE_COUNT; state++)
                if (!code->missing || state == state_of_missing(code))
                    template_series(template, "",
                                    LABELS(names[0], names[1], {"pmu", code->pmu}, {"encoding", encoding.text},
                                           {"state", state_name(state)}),
                                    VALUE_ONE, (ValueRef){NULL, code->missing ? NULL : &own->is_in[state]});
        }
    }
}

static void add_cpu(Template *template, const Lane *lane, const Machine *machine) {
    const CpuPlace *place = &lane->place;
    const Digits ids[] = {digits_of(place->cpu), digits_of(place->socket), digits_of(place->core),
                          digits_of(place->node), digits_of(place->l3)};
    template_series(template, "",
                    LABELS({"cpu", ids[0].text}, {"socket", ids[1].text}, {"core", ids[2].text}, {"node", ids[3].text},
                           {"numa_node", ids[3].text}, {"l3", ids[4].text},
                           {"core_type", lane_core_type_label(lane, machine)}),
                    VALUE_ONE, (ValueRef){0});
}

static void add_machine(Template *template, const Setup *setup) {
    const CpuModel *model = &setup->machine.model;
    bool is_arm = text_after(model->id, "0x");
    /* An id starts with CPUID's vendor, or on Arm with the implementer's code. */
    char vendor[sizeof(model->id)];
    text_format(vendor, sizeof(vendor), "%.*s", (int)(is_arm ? strlen("0x41") : strcspn(model->id, "-")), model->id);

    /* Queries group by it, so CPUs that no table knows must not all be one. */
    const CpuSet *known = known_model(&setup->catalog, &setup->machine.core_types.items[0]);
    const char *uarch = known ? known->id : model->id;

    const char *is_virtual = model->guest ? "true" : "false";
    template_family(template, "pmu_machine_info", "gauge", "What kind of machine this is.", false);
    template_series(
        template, "",
        LABELS({"vendor", vendor}, {"model", model->name}, {"uarch", uarch}, {"virtual", is_arm ? "" : is_virtual}),
        VALUE_ONE, (ValueRef){0});
}

void families_of_descriptions(Template *template, const MetricsView *view) {
    const Derived *derived = view->derived;
    const Setup *setup = view->status->setup;
    const GroupFlags *of_cgroups = derived->groups + setup->whole_machine.groups.count;
    template_family(template, "pmu_event_up", "gauge", "Whether an event counts on at least one CPU.", true);
    add_members(template, &setup->whole_machine, derived->groups, false);
    add_members(template, &setup->exported, of_cgroups, false);
    template_family(template, "pmu_event_info", "gauge", "An event's encoding and state.", true);
    add_members(template, &setup->whole_machine, derived->groups, true);
    add_members(template, &setup->exported, of_cgroups, true);

    template_family(template, "pmu_metric_info", "gauge", "A derived metric's formula on this machine.", false);
    LIST_EACH(metric, setup->whole_machine.metrics)
        if (!metric->unavailable)
            template_series(template, "", LABELS({"metric", metric->name}, {"formula", metric->formula->text}),
                            VALUE_ONE, (ValueRef){0});

    add_machine(template, setup);
    template_family(template, "pmu_cpu_info", "gauge", "Where a CPU sits.", false);
    for (size_t i = 0; setup->config.export.aggregate == AGGREGATE_CPU && i < view->store->cpus.count; i++)
        if (view->store->cpus.items[i].wanted)
            add_cpu(template, &view->store->cpus.items[i], &setup->machine);
}

void families_of_daemon(Template *template, const MetricsView *view) {
    const Status *status = view->status;
    const RunInfo *info = view->info;
    const Derived *derived = view->derived;
    const struct {
        const char *name;
        const char *help;
        ValueKind kind;
        const void *value;
    } singles[] = {
        {"pmud_interval_seconds", "Time between samples.", VALUE_NANOSECONDS, &status->interval_ns},
        {"pmud_sweeps_total", "Reads of all groups.", VALUE_COUNT, &status->sweeps},
        {"pmud_sweep_seconds_total", "Time spent in sweeps.", VALUE_NANOSECONDS, &status->sweeps_ns},
        {"pmud_missed_ticks_total", "Samples not taken in time.", VALUE_COUNT, &status->missed_ticks},
        {"pmud_reopens_total", "Groups opened again after hotplug or a failure.", VALUE_COUNT, &status->reopens},
        {"pmud_invalid_readings_total", "Impossible readings thrown away.", VALUE_COUNT, &status->invalid_readings},
        {"pmud_paused", "Whether counting is paused.", VALUE_FLAG, &status->paused},
        {"pmud_event_descriptors", "Open perf events.", VALUE_COUNT, &status->counter_descriptors},
        {"pmud_config_last_reload_successful", "Whether the last reload worked.", VALUE_FLAG,
         &derived->reload_succeeded},
        {"pmud_history_bytes", "Memory set aside for history.", VALUE_COUNT, &derived->history_bytes},
        {"pmud_history_disk_bytes", "Size of the history file.", VALUE_COUNT, &info->disk_bytes},
        {"pmud_history_disk_problem", "Whether history on disk is in trouble.", VALUE_FLAG, &info->disk_has_problem},
        {"process_cpu_seconds_total", "User and system CPU time.", VALUE_REAL, &derived->usage.cpu_seconds},
        {"process_resident_memory_bytes", "Resident memory.", VALUE_COUNT, &derived->usage.resident_bytes},
        {"process_open_fds", "Open descriptors.", VALUE_COUNT, &derived->usage.descriptors},
        {"process_max_fds", "Limit of open descriptors.", VALUE_COUNT, &info->descriptor_limit},
        {"process_start_time_seconds", "Start, since the Unix epoch.", VALUE_NANOSECONDS, &info->started_wall_ns},
    };
    static const char *const tiers[TIER_COUNT] = {"samples", "seconds", "minutes"};
    template_family(template, "pmud_build_info", "gauge", "The version.", false);
    template_series(template, "", LABELS({"version", PMUD_VERSION}), VALUE_ONE, (ValueRef){0});
    template_family(template, "pmud_history_retention_seconds", "gauge", "How long history is kept.", false);
    for (Tier tier = 0; tier < TIER_COUNT; tier++)
        template_series(template, "", LABELS({"tier", tiers[tier]}), VALUE_NANOSECONDS,
                        (ValueRef){&derived->history_reach_ns[tier], NULL});
    for (size_t i = 0; i < ELEMENTS(singles); i++) {
        const char *name = singles[i].name;
        template_family(template, name, text_ends_with(name, "_total") ? "counter" : "gauge", singles[i].help, false);
        template_series(template, "", NO_LABELS, singles[i].kind, (ValueRef){singles[i].value, NULL});
    }
}
