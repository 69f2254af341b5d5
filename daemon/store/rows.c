/* Time passing in the store: rows end, merge into coarser ones, and leave. */

#include <assert.h>

#include "daemon/store/charging.h"
#include "daemon/store/store-private.h"

/* The two clocks are read a moment apart, so a smaller change is no step. */
#define SMALLEST_STEP_NS ((int64_t)(10 * NS_PER_MS))

void store_start(Store *store, uint64_t now_ns) {
    assert(store->timeline.spans[TIER_SAMPLES].next == 0);
    store->timeline.end_ns = now_ns;
    store->row_end_ns = TIME_NEVER;
}

bool store_follow_wall_clock(Store *store, int64_t wall_offset_ns) {
    if (llabs(wall_offset_ns - store->timeline.wall_offset_ns) < SMALLEST_STEP_NS)
        return false;
    store->timeline.wall_offset_ns = wall_offset_ns;
    return true;
}

static bool has_machine_rows_in(const Series *series, Span span) {
    return series->key.scope != SCOPE_CGROUP && spans_overlap_ns(&series->lives, span) > 0;
}

/* Leaves each tier fewer unmerged rows than it keeps, so that the next row pushes out none that is still needed. */
static void merge(Store *store, Tier tier, uint64_t settled_ns) {
    Timeline *timeline = &store->timeline;
    for (RowRun run; timeline_merge(timeline, tier, settled_ns, store->retention.rows[tier], &run);) {
        Span span = timeline_run_span(timeline, run);
        SERIES_EACH(series, store) {
            if (!has_machine_rows_in(series, span))
                continue;
            if (series_is_range(series))
                ranges_merge_machine(store, series, run);
            else
                machine_counts_merge(&series->machine, timeline, run, store->scratch);
        }
        charging_merge(store, run);
        if (tier == TIER_SAMPLES)
            ranges_merge_cgroups(store, run);
        if (tier + 2 < TIER_COUNT)
            merge(store, tier + 1, settled_ns);
    }
}

void store_merge_crowded(Store *store) {
    for (Tier tier = 0; tier + 1 < TIER_COUNT; tier++)
        merge(store, tier, 0);
}

void store_end_row(Store *store, uint64_t end_ns) {
    store->row_end_ns = end_ns;
}

static Span commit_machine(Store *store, uint64_t end_ns) {
    Span span = timeline_push(&store->timeline, end_ns);
    SERIES_EACH(series, store)
        if (has_machine_rows_in(series, span) && !series_is_range(series))
            machine_counts_commit(&series->machine, &store->timeline, span);
    return span;
}

void store_commit(Store *store, uint64_t settling_ns) {
    assert(store->row_end_ns != TIME_NEVER);
    Span span = commit_machine(store, store->row_end_ns);
    charging_commit(store, span);
    store->row_end_ns = TIME_NEVER;
    merge(store, TIER_SAMPLES, span.end_ns - settling_ns);
}

static void halt_lanes(const Lanes *lanes, Span span) {
    for (size_t i = 0; i < lanes->count; i++)
        spans_add(&lanes->items[i].halted, span);
}

void store_note_suspend(Store *store, uint64_t end_ns) {
    const Span span = {store->timeline.end_ns, end_ns};
    halt_lanes(&store->cpus, span);
    halt_lanes(&store->uncore, span);
    store_note_outage(store, span, GAP_SUSPENDED);
    SERIES_EACH(series, store)
        for (size_t lane = 0; series_is_fed(series) && lane < series->machine.lane_count; lane++)
            lane_miss(&series->machine.lanes[lane], GAP_SUSPENDED);

    commit_machine(store, end_ns);
    charges_begin_row(&store->charges[TIER_SAMPLES], store->timeline.spans[TIER_SAMPLES].next - 1);
    store->resumed_ns = end_ns;
    store_merge_crowded(store);
}

/* Where a tier's newest row ends. Later time is still to come to it. */
static uint64_t newest_in(const Timeline *timeline, Tier tier) {
    const Span *span = timeline_span(timeline, tier, timeline->spans[tier].next - 1);
    return span ? span->end_ns : 0;
}

/* A series that is no longer fed needs no more room than it has rows. */
static void shrink_past_series(Series *series, const Timeline *timeline) {
    for (Tier tier = 0; tier < TIER_COUNT; tier++) {
        Ring *ring = &series->machine.rows[tier];
        ring->first = MIN(MAX(ring->first, timeline->spans[tier].first), ring->next);
        size_t needed = MAX(ring_count(ring), 1);
        if (newest_in(timeline, tier) >= spans_last_end(&series->lives) && ring->capacity > 2 * needed)
            ring_resize(ring, needed, ring->row_size);
    }
}

static void expire_series(Store *store, uint64_t oldest_ns) {
    size_t kept = 0;
    for (size_t i = 0; i < store->series_count; i++) {
        Series *series = store->series[i];
        if (series->holds == 0 && spans_last_end(&series->lives) <= oldest_ns) {
            series_free(series);
            continue;
        }
        spans_forget(&series->lives, oldest_ns);
        if (series->holds == 0)
            shrink_past_series(series, &store->timeline);
        store->series[kept++] = series;
    }
    store->series_count = kept;
}

static bool has_charges(const Target *target, const Timeline *timeline) {
    for (Tier tier = 0; tier < TIER_COUNT; tier++) {
        const Span *last = timeline_span(timeline, tier, target->next_row[tier] - 1);
        if (last && last->start_ns >= target->dropped_until_ns[tier])
            return true;
    }
    return false;
}

static bool target_is_over(const Target *target, const void *timeline) {
    return !target_is_alive(target) && !target->counts && !has_charges(target, timeline);
}

static void expire_targets(Store *store, uint64_t oldest_ns, uint64_t now_ns) {
    TARGETS_EACH(target, &store->targets) {
        spans_forget(&target->lives, oldest_ns);
        target_age_whereabouts(target, now_ns);
        uint64_t end_ns = spans_last_end(&target->lives);
        if (!target->counts || end_ns >= store->timeline.end_ns)
            continue;
        if (target->is_exported && now_ns - end_ns < TARGET_LINGER_NS)
            continue;
        store_export_target(store, target, false, now_ns);
        target_drop_counts(target);
    }
    targets_remove_if(&store->targets, target_is_over, &store->timeline);
}

static void expire_lanes(const Lanes *lanes, uint64_t oldest_ns) {
    for (size_t i = 0; i < lanes->count; i++)
        spans_forget(&lanes->items[i].halted, oldest_ns);
}

void store_expire(Store *store, uint64_t now_ns) {
    uint64_t oldest_ns = timeline_oldest(&store->timeline);
    budget_enforce(store);
    expire_series(store, oldest_ns);
    expire_targets(store, oldest_ns, now_ns);
    expire_lanes(&store->cpus, oldest_ns);
    expire_lanes(&store->uncore, oldest_ns);
    for (Gap gap = 0; gap < GAP_COUNT; gap++)
        spans_forget(&store->outages[gap], oldest_ns);
}
