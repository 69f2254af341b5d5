#include "daemon/metrics/families.h"

/* A total that reads as zero until the target's totals are shown. */
static void add_total(Template *template, const MetricsView *view, const Target *target, Label label, ValueKind kind,
                      const void *value) {
    static const Total zero;
    template_series(template, "", LABELS({"cgroup", target->name->id}, label), kind,
                    (ValueRef){value, &view->derived->shows_totals[target->number]});
    template_add_value(template, (ValueRef){&zero, NULL});
}

static void add_events(Template *template, const MetricsView *view, bool gaps) {
    LIST_EACH(wanted, view->status->setup->exported.events) {
        const Series *series = series_of_event(view->store, wanted);
        const Label event = {"event", wanted->event.name};
        if (!series || wanted->event.snapshot)
            continue;
        TARGETS_EACH(target, &view->store->targets) {
            if (!target->is_exported)
                continue;
            const TargetCount *count = &target->counts[series->target_slot];
            if (gaps)
                template_series(template, "", LABELS({"cgroup", target->name->id}, event), VALUE_REAL,
                                (ValueRef){&count->gap_seconds, NULL});
            else
                add_total(template, view, target, event, total_kind(&wanted->event), &count->total);
        }
    }
}

/* A written group has one name on several core types. */
static bool is_first_of_its_name(const Layout *layout, const PlannedGroup *plan) {
    for (size_t i = 0; i < plan->index; i++)
        if (layout->groups.items[i]->slots.count > 0 && text_equal(layout->groups.items[i]->name, plan->name))
            return false;
    return true;
}

static void add_times(Template *template, const MetricsView *view, bool running) {
    const Layout *layout = &view->status->setup->exported;
    LIST_EACH(plan, layout->groups) {
        int slot = store_group_slot(view->store, plan->name);
        if (slot < 0 || plan->slots.count == 0 || !is_first_of_its_name(layout, plan))
            continue;
        TARGETS_EACH(target, &view->store->targets)
            if (target->is_exported)
                add_total(template, view, target, (Label){"group", plan->name}, VALUE_NANOSECONDS,
                          running ? &target->times[slot].running_ns : &target->times[slot].enabled_ns);
    }
}

static void add_info(Template *template, const TargetName *name) {
    template_series(template, "",
                    LABELS({"cgroup", name->id}, {"unit", target_name_label(name, "unit")},
                           {"container", target_name_label(name, "container")}, {"pod", target_name_label(name, "pod")},
                           {"pod_uid", target_name_label(name, "pod")},
                           {"pod_name", target_name_label(name, "pod_name")},
                           {"pod_namespace", target_name_label(name, "pod_namespace")},
                           {"container_id", target_name_label(name, "container")},
                           {"container_name", target_name_label(name, "container_name")}),
                    VALUE_ONE, (ValueRef){0});
}

void families_of_cgroups(Template *template, const MetricsView *view) {
    const CgroupStatus *cgroups = &view->status->cgroups;
    if (view->status->setup->config.cgroups.patterns.count == 0)
        return;

    template_family(template, "pmu_cgroup_events_total", "counter",
                    "Events of a cgroup and those below it, corrected for multiplexing.", false);
    add_events(template, view, false);
    template_family(template, "pmu_cgroup_gap_seconds_total", "counter",
                    "Time whose events a cgroup's total lacks, as a mean over the CPUs.", false);
    add_events(template, view, true);
    template_family(template, "pmu_cgroup_enabled_seconds_total", "counter", "CPU time of a cgroup.", false);
    add_times(template, view, false);
    template_family(template, "pmu_cgroup_running_seconds_total", "counter",
                    "CPU time of a cgroup that a group counted.", false);
    add_times(template, view, true);

    template_family(template, "pmu_cgroup_info", "gauge", "What a cgroup's path tells about it.", false);
    TARGETS_EACH(target, &view->store->targets)
        if (target->is_exported)
            add_info(template, target->name);
    template_family(template, "pmud_cgroups", "gauge", "Cgroups being counted.", false);
    template_series(template, "", NO_LABELS, VALUE_COUNT, (ValueRef){&cgroups->counted, NULL});
    template_family(template, "pmud_cgroups_left_out", "gauge", "Cgroups that match but are not counted.", false);
    template_series(template, "", NO_LABELS, VALUE_COUNT, (ValueRef){&cgroups->left_out, NULL});
}

void families_of_attribution(Template *template, const MetricsView *view) {
    const AttributionStatus *attribution = &view->status->attribution;
    const Setup *setup = view->status->setup;
    template_family(template, "pmud_attribution_info", "gauge", "How work is attributed to cgroups and processes.",
                    false);
    for (Detail detail = 0; detail < DETAIL_COUNT; detail++)
        template_series(template, "",
                        LABELS({"mode", ATTRIBUTION_MODES[setup->attribution.mode]}, {"detail", DETAIL_NAMES[detail]}),
                        VALUE_ONE, (ValueRef){NULL, &view->derived->has_detail[detail]});
    if (setup->attribution.mode != ATTRIBUTION_BPF)
        return;
    template_family(template, "pmud_attribution_seconds_total", "counter",
                    "CPU time that attribution has added to context switches.", false);
    template_series(template, "", NO_LABELS, VALUE_NANOSECONDS, (ValueRef){&attribution->spent_ns, NULL});
    template_family(template, "pmud_attribution_back_offs_total", "counter",
                    "Times that attribution gave up detail to stay under max_overhead.", false);
    template_series(template, "", NO_LABELS, VALUE_COUNT, (ValueRef){&attribution->back_offs, NULL});
    template_family(template, "pmud_attribution_overflow_seconds_total", "counter",
                    "CPU time of cgroups that a sample had no room for.", false);
    template_series(template, "", NO_LABELS, VALUE_NANOSECONDS, (ValueRef){&attribution->overflow_ns, NULL});
}
