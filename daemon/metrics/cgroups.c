#include "daemon/metrics/families.h"

static void add_times(Template *template, const Cgroup *cgroup, bool running) {
    LIST_EACH(plan, cgroup->meter->layout->groups) {
        const Group *group = meter_group(cgroup->meter, plan);
        for (size_t site = 0; site < group->site_count; site++) {
            Source source = {running ? &group->times[site].running_ns : &group->times[site].enabled_ns, NULL};
            if (site > 0)
                template_add_source(template, source);
            else
                template_series(template, "", LABELS({"cgroup", cgroup->names.path}, {"group", plan->name}),
                                VALUE_NANOSECONDS, source);
        }
    }
}

void families_of_cgroups(Template *template, const Sampler *sampler) {
    const Cgroups *cgroups = &sampler->cgroups;
    const Layout *layout = &sampler->setup->per_cgroup;
    if (sampler->setup->config.cgroups.patterns.count == 0)
        return;

    template_family(template, "pmu_cgroup_events_total", "counter",
                    "Events of a cgroup and those below it, corrected for multiplexing.", false);
    CGROUPS_EACH(cgroup, cgroups)
        LIST_EACH(wanted, layout->events)
            if (wanted->series && !wanted->event.snapshot)
                template_series(template, "", LABELS({"cgroup", cgroup->names.path}, {"event", wanted->event.name}),
                                total_kind(&wanted->event),
                                source_of_lane(meter_track(cgroup->meter, wanted->series)->lanes));

    /* Only a written group has one name on several core types. */
    bool merges = layout->written.count > 0 && sampler->setup->machine.core_types.count > 1;
    template_family(template, "pmu_cgroup_enabled_seconds_total", "counter", "CPU time of a cgroup.", merges);
    CGROUPS_EACH(cgroup, cgroups)
        add_times(template, cgroup, false);
    template_family(template, "pmu_cgroup_running_seconds_total", "counter",
                    "CPU time of a cgroup that a group counted.", merges);
    CGROUPS_EACH(cgroup, cgroups)
        add_times(template, cgroup, true);

    template_family(template, "pmu_cgroup_info", "gauge", "What a cgroup's path tells about it.", false);
    CGROUPS_EACH(cgroup, cgroups) {
        const CgroupNames *names = &cgroup->names;
        template_series(template, "",
                        LABELS({"cgroup", names->path}, {"unit", names->unit}, {"container", names->container},
                               {"pod", names->pod}),
                        VALUE_ONE, (Source){0});
    }
    template_family(template, "pmud_cgroups", "gauge", "Cgroups being counted.", false);
    template_series(template, "", NO_LABELS, VALUE_COUNT, (Source){&cgroups->counted, NULL});
    template_family(template, "pmud_cgroups_left_out", "gauge", "Cgroups that match but are not counted.", false);
    template_series(template, "", NO_LABELS, VALUE_COUNT, (Source){&cgroups->left_out, NULL});
}
