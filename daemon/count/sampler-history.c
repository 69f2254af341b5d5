#include "daemon/count/sampler-history.h"

static void commit_meter(const Meter *meter, Span span) {
    for (size_t i = 0; i < meter->layout->series.count; i++)
        track_commit(meter->tracks[i], span);
}

static void merge_meter(const Meter *meter, RowRun run) {
    for (size_t i = 0; i < meter->layout->series.count; i++)
        track_merge(meter->tracks[i], run);
}

/* Leaves each tier fewer than `rows` unmerged rows, so that the next one pushes out nothing that is still needed. */
static void merge(Sampler *sampler, Tier tier, const size_t rows[TIER_COUNT]) {
    Timeline *timeline = &sampler->timeline;
    uint64_t settled_ns = timeline->end_ns - MIN(settling_ns(sampler->pacer.interval_ns), timeline->end_ns);
    size_t room = MIN(rows[tier], timeline->spans[tier].capacity);
    for (RowRun run; timeline_merge(timeline, tier, settled_ns, room, &run);) {
        merge_meter(sampler->machine, run);
        CGROUPS_EACH(cgroup, &sampler->cgroups)
            merge_meter(cgroup->meter, run);
        if (tier + 2 < TIER_COUNT)
            merge(sampler, tier + 1, rows);
    }
}

void history_commit(Sampler *sampler, uint64_t now_ns) {
    Span span = timeline_push(&sampler->timeline, now_ns);
    commit_meter(sampler->machine, span);
    /* A cgroup's own times cannot tell how much of the row was measured. */
    span.start_ns = MIN(span.start_ns + sampler->row_paused_ns, span.end_ns);
    sampler->row_paused_ns = 0;
    CGROUPS_EACH(cgroup, &sampler->cgroups)
        commit_meter(cgroup->meter, span);
    merge(sampler, TIER_SAMPLES, sampler->retention.rows);
}

Retention history_retention(const Setup *setup, size_t cpus, size_t domains) {
    const Config *config = &setup->config;
    size_t cells = setup->per_cgroup.series.count * config->cgroups.max;
    LIST_EACH(series, setup->whole_machine.series)
        cells += track_row_width(false, series->wanted->scope == SCOPE_UNCORE ? domains : cpus);
    Pacer pacer = {0};
    pacer_configure(&pacer, config);
    RetentionWish wish = {.memory_limit = config->history_memory,
                          .shortest_interval_ns = pacer.shortest_ns,
                          .longest_interval_ns = pacer.longest_ns};
    memcpy(wish.keep_ns, config->history_ns, sizeof(wish.keep_ns));
    return retention_fit(&wish, cells);
}

int history_fit(Sampler *sampler) {
    sampler->generation++;
    sampler->fitted_changes = sampler->sites.changes;
    sampler->has_closed_counters = true;
    sampler->retention = history_retention(sampler->setup, sampler->sites.cpus.count, sampler->sites.domains.count);
    for (Tier tier = 0; sampler->machine && tier + 1 < TIER_COUNT; tier++)
        merge(sampler, tier, sampler->retention.rows);

    Sweep sweep = sampler_sweep_at(sampler, 0);
    int r = timeline_resize(&sampler->timeline, &sampler->retention);
    if (r >= 0 && sampler->machine)
        r = meter_fit(sampler->machine, &sweep);
    CGROUPS_EACH(cgroup, &sampler->cgroups)
        if (r >= 0)
            r = meter_fit(cgroup->meter, &sweep);
    sampler->needs_fit = r < 0;
    return r;
}

static uint64_t meter_bytes(const Meter *meter) {
    uint64_t bytes = 0;
    for (size_t i = 0; i < meter->layout->series.count; i++)
        bytes += track_bytes(meter->tracks[i]);
    return bytes;
}

uint64_t history_bytes(const Sampler *sampler) {
    uint64_t bytes = meter_bytes(sampler->machine);
    CGROUPS_EACH(cgroup, &sampler->cgroups)
        bytes += meter_bytes(cgroup->meter);
    return bytes;
}

uint64_t history_reach_ns(const Sampler *sampler, Tier tier) {
    return (sampler->retention.rows[tier] - 1) * MAX(tier_step_ns(tier), sampler->pacer.interval_ns);
}
