#include "daemon/plan/setup.h"

#include <linux/perf_event.h>

#include "common/events/known-model.h"
#include "daemon/plan/notices.h"
#include "daemon/plan/planner.h"
#include "daemon/plan/wants.h"

int setup_load(const Options *options, const Access *access, Setup **ret, Error *error) {
    CLEANUP(setup_free) Setup *setup = calloc(1, sizeof(*setup));
    if (!setup)
        return error_no_memory(error);
    int r = config_load(&setup->arena, options, access, &setup->config, error);
    if (r >= 0)
        r = catalog_load(&setup->arena, access, setup->config.table_directory, &setup->catalog, error);
    if (r < 0)
        return r;
    *ret = TAKE(setup);
    return 0;
}

int setup_resolve(Setup *setup, const Access *access, Error *error) {
    const Resolver resolver = {&setup->arena, &setup->machine, &setup->catalog, access};
    int r = machine_read(&setup->arena, &setup->machine, error);
    if (r < 0)
        return r;
    name_cpu_model(&setup->catalog, &setup->machine);
    r = wants_for_machine(&resolver, &setup->config, &setup->whole_machine, error);
    if (r >= 0)
        r = wants_for_cgroups(&resolver, &setup->config, &setup->per_cgroup, error);
    event_release_names();
    if (r >= 0 && setup->config.cgroups.patterns.count > 0)
        r = cgroup_root_find(&setup->cgroup_root, error);
    return r < 0 ? r : cpu_census_take(&setup->config.cpus, &setup->cpus, error);
}

static int plan_layout(Planner *planner, Layout *layout) {
    int r = planner_probe(planner, layout);
    if (r >= 0)
        r = planner_place_written(planner, layout);
    if (r >= 0)
        r = planner_prune(planner, layout);
    if (r >= 0)
        r = planner_pack(planner, layout);
    return r < 0 ? r : planner_connect_series(planner, layout);
}

static bool counts_wherever(const Layout *machine, const Domain *domain) {
    LIST_EACH(group, machine->groups)
        if (group->slots.count > 1 && (group->domain == domain || group->domain->kind == PMU_SOFTWARE))
            return true;
    return false;
}

/* After hotplug, a cgroup's group of one reads as if the cgroup were idle. Unless a larger group of the machine's
 * will notice at once, it needs a second member to lose. */
static int make_hotplug_visible(Setup *setup, Error *error) {
    const Encoding dummy = {.type = PERF_TYPE_SOFTWARE, .config = {PERF_COUNT_SW_DUMMY}};
    LIST_EACH(group, setup->per_cgroup.groups)
        if (group->slots.count == 1 && !counts_wherever(&setup->whole_machine, group->domain) &&
            !LIST_APPEND(&setup->arena, group->slots, dummy))
            return error_no_memory(error);
    return 0;
}

int setup_plan(Setup *setup, const Access *access, const Privilege *privilege, Error *error) {
    const Resolver resolver = {&setup->arena, &setup->machine, &setup->catalog, access};
    CLEANUP(planner_done)
    Planner planner = {.resolver = &resolver, .privilege = privilege, .cpus = &setup->cpus, .error = error};
    int r = plan_layout(&planner, &setup->whole_machine);
    if (r >= 0)
        r = plan_layout(&planner, &setup->per_cgroup);
    if (r >= 0)
        r = make_hotplug_visible(setup, error);
    if (r >= 0)
        r = planner_expect_coverage(&planner, &setup->whole_machine, &setup->per_cgroup);
    return r < 0 ? r : plan_notices(setup, error);
}

void setup_free(Setup *setup) {
    if (!setup)
        return;
    arena_done(&setup->arena);
    free(setup);
}

static const char *find_denial(const Layout *layout) {
    LIST_EACH(wanted, layout->events)
        LIST_EACH(code, wanted->event.codes)
            if (code.missing && code.denied)
                return code.missing;
    return NULL;
}

const char *setup_denial(const Setup *setup) {
    if (setup->whole_machine.series.count > 0 || setup->per_cgroup.series.count > 0)
        return NULL;
    const char *denial = find_denial(&setup->whole_machine);
    return denial ? denial : find_denial(&setup->per_cgroup);
}
