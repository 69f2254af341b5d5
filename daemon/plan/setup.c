#include "daemon/plan/setup.h"

#include <assert.h>
#include <linux/perf_event.h>

#include "common/events/known-model.h"
#include "daemon/plan/notices.h"
#include "daemon/plan/planner.h"
#include "daemon/plan/wants.h"

struct SetupFiles {
    size_t users;
    Arena arena;
    Config config;
    Catalog catalog;
};

static void files_release(SetupFiles *files) {
    assert(files->users > 0);
    if (--files->users > 0)
        return;
    arena_done(&files->arena);
    free(files);
}

DEFINE_CLEANUP(SetupFiles *, files_release);

static int setup_new(SetupFiles *files, Setup **ret, Error *error) {
    Setup *setup = calloc(1, sizeof(*setup));
    if (!setup)
        return error_no_memory(error);
    files->users++;
    setup->files = files;
    setup->config = files->config;
    setup->catalog = files->catalog;
    *ret = setup;
    return 0;
}

int setup_load(const Options *options, const Access *access, Setup **ret, Error *error) {
    CLEANUP(files_release) SetupFiles *files = calloc(1, sizeof(*files));
    if (!files)
        return error_no_memory(error);
    files->users = 1;
    int r = config_load(&files->arena, options, access, &files->config, error);
    if (r >= 0)
        r = catalog_load(&files->arena, access, files->config.table_directory, &files->catalog, error);
    return r < 0 ? r : setup_new(files, ret, error);
}

int setup_share_files(const Setup *other, Setup **ret, Error *error) {
    return setup_new(other->files, ret, error);
}

static int choose_attribution(Setup *setup, const Resolver *resolver, Error *error) {
    int r = attribution_choose(setup, resolver->access, error);
    if (r < 0)
        return r;
    AttributionMode mode = setup->attribution.mode;
    if (mode == ATTRIBUTION_OFF) {
        setup->per_cgroup = (Layout){.for_cgroups = true};
        return 0;
    }
    r = cgroup_root_find_at(setup->config.cgroups.root, mode == ATTRIBUTION_PERF, &setup->cgroup_root, error);
    if (r >= 0 && mode == ATTRIBUTION_BPF)
        r = wants_add_those_of_cgroups(resolver, &setup->config, &setup->per_cgroup, &setup->whole_machine, error);
    return r;
}

int setup_resolve(Setup *setup, const Access *access, Error *error) {
    const Resolver resolver = {&setup->arena, &setup->machine, &setup->catalog, access};
    int r = machine_read(&setup->arena, &setup->machine, error);
    if (r < 0)
        return r;
    name_cpu_model(&setup->catalog, &setup->machine);
    r = additions_apply(&setup->amendments, &setup->arena, &setup->catalog, &setup->config, error);
    if (r >= 0)
        r = wants_for_machine(&resolver, &setup->config, &setup->whole_machine, error);
    if (r >= 0)
        r = wants_for_cgroups(&resolver, &setup->config, &setup->per_cgroup, error);
    if (r >= 0)
        r = choose_attribution(setup, &resolver, error);
    event_release_names();
    false_counters_apply(&setup->amendments, &setup->machine, &setup->whole_machine);
    false_counters_apply(&setup->amendments, &setup->machine, &setup->per_cgroup);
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

static int finish_plan(Setup *setup, const Planner *planner, Error *error) {
    bool is_by_bpf = setup->attribution.mode == ATTRIBUTION_BPF;
    Layout none = {0};
    int r = is_by_bpf ? 0 : make_hotplug_visible(setup, error);
    if (r >= 0)
        r = planner_expect_coverage(planner, &setup->whole_machine, is_by_bpf ? &none : &setup->per_cgroup);
    setup->exported = setup->per_cgroup;
    return r >= 0 && is_by_bpf ? attribution_tap(setup, error) : r;
}

int setup_plan(Setup *setup, const Access *access, const Privilege *privilege, Error *error) {
    const Resolver resolver = {&setup->arena, &setup->machine, &setup->catalog, access};
    CLEANUP(planner_done)
    Planner planner = {.resolver = &resolver, .privilege = privilege, .cpus = &setup->cpus, .error = error};
    int r = plan_layout(&planner, &setup->whole_machine);
    if (r >= 0)
        r = plan_layout(&planner, &setup->per_cgroup);
    if (r >= 0)
        r = finish_plan(setup, &planner, error);
    return r < 0 ? r : plan_notices(setup, error);
}

void setup_free(Setup *setup) {
    if (!setup)
        return;
    arena_done(&setup->arena);
    files_release(setup->files);
    free(setup);
}

static bool layout_lacks_tracepoints(const Layout *layout) {
    LIST_EACH(wanted, layout->events)
        if (wanted->event.absent_tracepoint)
            return true;
    return false;
}

bool setup_lacks_tracepoints(const Setup *setup) {
    return layout_lacks_tracepoints(&setup->whole_machine) || layout_lacks_tracepoints(&setup->per_cgroup);
}

static bool tracepoint_has_come(const Layout *layout, const Access *access) {
    LIST_EACH(wanted, layout->events) {
        uint64_t id;
        if (wanted->event.absent_tracepoint && access->tracepoint_id(wanted->event.absent_tracepoint, &id) >= 0)
            return true;
    }
    return false;
}

bool setup_lacking_tracepoint_has_come(const Setup *setup, const Access *access) {
    return tracepoint_has_come(&setup->whole_machine, access) || tracepoint_has_come(&setup->per_cgroup, access);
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
