/* Changes of what is counted, and where: a new setup, or new lanes. */

#include <string.h>

#include "common/linux/os.h"
#include "daemon/sampler/history-size.h"
#include "daemon/sampler/sampler-private.h"
#include "daemon/source/series-keys.h"

/* What a setup needs beside the sources' own parts. */
typedef struct Prepared {
    Measures measures;
    Ratios ratios;
    GroupStatus *machine_groups;
    GroupStatus *cgroup_groups;
} Prepared;

static void prepared_done_cleanup(Prepared *prepared) {
    measures_done(&prepared->measures);
    ratios_done(&prepared->ratios);
    free(prepared->machine_groups);
    free(prepared->cgroup_groups);
}

/* The store goes first: a group must never have a lane that its series lack. */
static int fit_sources(Sampler *sampler) {
    int r = 0;
    SOURCES_EACH(source, sampler)
        if (r >= 0)
            r = source->type->fit(source);
    return r;
}

static void fit(Sampler *sampler) {
    Store *store = sampler->store;
    const Setup *setup = sampler->status.setup;
    Retention retention = history_retention(setup, store, store->cpus.count, store->uncore.count);
    sampler->fitted_changes = sampler->hotplug.changes;
    sampler->has_closed_counters = true;
    sampler->status.lacks_memory =
        store_fit(store, &retention, setup->config.history_memory) < 0 || fit_sources(sampler) < 0;
}

void sampler_follow_hotplug(Sampler *sampler) {
    Hotplug *hotplug = &sampler->hotplug;
    Error unused;
    /* An uncore PMU may have moved to another CPU, though the online list is as it was. */
    if (sampler->saw_hotplug)
        hotplug->settled = false;
    sampler->saw_hotplug = false;
    const CpuList before = hotplug->online;
    hotplug_follow(hotplug, sampler->store, sampler->status.setup, &unused);
    if (sampler->status.lacks_memory || sampler->fitted_changes != hotplug->changes)
        fit(sampler);
    /* Only a read finds the counters that hotplug has killed, and the next tick can be a minute away. */
    if (sampler->status.interval_ns > NS_PER_SECOND && memcmp(&before, &hotplug->online, sizeof(before)) != 0)
        sampler_read(sampler, false);
}

void sampler_yield_pinned(Sampler *sampler) {
    sampler_read(sampler, false);
    sampler_close(sampler, GAP_PAUSED, true);
    sampler->context.keeps_pinned_closed = true;
}

void sampler_reclaim_pinned(Sampler *sampler) {
    sampler->context.keeps_pinned_closed = false;
    sampler->has_closed_counters = true;
    sampler_open_and_schedule(sampler);
}

static int prepare_measures(const Store *store, const Setup *setup, Measures *measures) {
    int r = measures_add_layout(measures, &setup->whole_machine, &setup->machine);
    if (r >= 0)
        r = measures_add_layout(measures, &setup->per_cgroup, &setup->machine);
    if (r >= 0)
        r = measures_keep_past(measures, &store->measures, store_oldest(store), os_now_ns());
    return r;
}

static int prepare(Sampler *sampler, const Setup *setup, Prepared *prepared) {
    Store *store = sampler->store;
    prepared->machine_groups = calloc(setup->whole_machine.groups.count + 1, sizeof(GroupStatus));
    prepared->cgroup_groups = calloc(setup->per_cgroup.groups.count + 1, sizeof(GroupStatus));
    if (!prepared->machine_groups || !prepared->cgroup_groups)
        return -ENOMEM;
    int r = prepare_measures(store, setup, &prepared->measures);
    if (r >= 0)
        r = ratios_hold(&prepared->ratios, store, &prepared->measures);
    SOURCES_EACH(source, sampler)
        if (r >= 0)
            r = source->type->prepare(source, setup);
    if (r < 0)
        return r;
    Retention retention = history_retention(setup, NULL, store->cpus.count, store->uncore.count);
    r = store_make_room(store, &retention);
    return r < 0 ? r : fit_sources(sampler);
}

static void commit(Sampler *sampler, const Setup *setup, Prepared *prepared) {
    Status *status = &sampler->status;
    store_switch_series(sampler->store, &prepared->measures, &prepared->ratios, os_now_ns());
    free(status->machine_groups);
    free(status->cgroup_groups);
    status->machine_groups = TAKE(prepared->machine_groups);
    status->cgroup_groups = TAKE(prepared->cgroup_groups);
    status->setup = setup;

    uint64_t old_interval_ns = status->interval_ns;
    pacer_configure(&sampler->pacer, &setup->config);
    status->interval_ns = sampler->pacer.interval_ns;
    if (status->interval_ns != old_interval_ns)
        sampler_schedule_first_tick(sampler);

    Error unused;
    sampler->hotplug.settled = false;
    hotplug_follow(&sampler->hotplug, sampler->store, setup, &unused);
    sampler->has_unread_counters = true;
}

int sampler_switch(Sampler *sampler, const Setup *setup, uint64_t descriptor_budget, Error *error) {
    CLEANUP(prepared_done) Prepared prepared = {0};
    bool is_running = sampler->context.has_history;
    int r = prepare(sampler, setup, &prepared);
    if (r >= 0 && is_running)
        sampler_read(sampler, false);
    SOURCES_EACH(source, sampler)
        source->type->settle(source, r >= 0);
    if (r >= 0) {
        sampler->context.descriptor_budget = descriptor_budget;
        commit(sampler, setup, &prepared);
    }
    ratios_done(&prepared.ratios);
    /* After a failure, this gives back the room that was made. */
    if (sampler->status.setup)
        fit(sampler);
    if (is_running)
        sampler_open_and_schedule(sampler);
    else if (sampler->status.lacks_memory)
        r = -ENOMEM;
    if (r == -ENOMEM)
        return error_set(error, r, "out of memory; a lower history_memory needs less");
    return r < 0 ? error_set(error, r, "cannot start counting: %m") : 0;
}
