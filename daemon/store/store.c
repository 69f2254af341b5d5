#include "daemon/store/store.h"

#include <assert.h>
#include <errno.h>

#include "common/base/array.h"
#include "common/base/text.h"
#include "daemon/store/budget.h"
#include "daemon/store/store-private.h"

static void lanes_done(Lanes *lanes) {
    for (size_t i = 0; i < lanes->count; i++)
        spans_done(&lanes->items[i].halted);
    free(lanes->items);
}

void store_done(Store *store) {
    ratios_done(&store->ratios);
    SERIES_EACH(series, store)
        series_free(series);
    free(store->series);
    measures_done(&store->measures);
    lanes_done(&store->cpus);
    lanes_done(&store->uncore);
    free(store->scratch);
    targets_done(&store->targets);
    for (Tier tier = 0; tier < TIER_COUNT; tier++)
        charges_done(&store->charges[tier]);
    for (Gap gap = 0; gap < GAP_COUNT; gap++)
        spans_done(&store->outages[gap]);
    arena_done(&store->group_arena);
    timeline_done(&store->timeline);
    *store = (Store){0};
}

Series *store_find_series(const Store *store, const SeriesKey *key) {
    SERIES_EACH(series, store)
        if (series_keys_agree(&series->key, key))
            return series;
    return NULL;
}

const Series *store_fed_series_of(const Store *store, const char *event, const char *metric, Scope scope) {
    SERIES_EACH(series, store)
        if (series_is_fed(series) && series->key.scope == scope && text_equal(series->key.metric, metric) &&
            text_equal(series->key.event, event))
            return series;
    return NULL;
}

int store_group_slot(const Store *store, const char *name) {
    for (size_t slot = 0; slot < store->group_names.count; slot++)
        if (text_equal(store->group_names.items[slot], name))
            return (int)slot;
    return -1;
}

int store_add_group(Store *store, const char *name) {
    if (store_group_slot(store, name) < 0) {
        const char *copy = arena_strdup(&store->group_arena, name);
        if (!copy || !LIST_APPEND(&store->group_arena, store->group_names, copy))
            return -ENOMEM;
        store->targets.time_slots = store->group_names.count;
    }
    return store_group_slot(store, name);
}

static bool slot_is_taken(const Store *store, size_t slot) {
    SERIES_EACH(series, store)
        if (series->key.scope == SCOPE_CGROUP && series->target_slot == slot)
            return true;
    return false;
}

static int take_target_slot(Store *store, Series *series) {
    size_t slot = 0;
    while (slot_is_taken(store, slot))
        slot++;
    if (slot >= (size_t)1 << TARGET_SLOT_BITS)
        return -ENOMEM;
    /* An earlier series may have had it. */
    TARGETS_EACH(target, &store->targets)
        if (slot < target->count_slots)
            target->counts[slot] = (TargetCount){0};
    series->target_slot = slot;
    store->targets.count_slots = MAX(store->targets.count_slots, slot + 1);
    return 0;
}

static int add_series(Store *store, const SeriesKey *key, Series **ret) {
    CLEANUP(series_free) Series *series = NULL;
    int r = series_new(key, &series);
    if (r >= 0 && key->scope == SCOPE_CGROUP)
        r = take_target_slot(store, series);
    if (r < 0)
        return r;
    if (!ARRAY_GROW(store->series, store->series_count, store->series_count + 1))
        return -ENOMEM;
    store->series[store->series_count++] = series;
    *ret = TAKE(series);
    return 0;
}

int store_hold_series(Store *store, const SeriesKey *key, Series **ret) {
    Series *series = store_find_series(store, key);
    int r = series ? series_refine_meaning(series, key->meaning) : add_series(store, key, &series);
    if (r >= 0)
        r = spans_reserve(&series->lives);
    if (r < 0)
        return r;
    series->holds++;
    *ret = series;
    return 0;
}

void store_release_series(Series *series) {
    if (!series)
        return;
    assert(series->holds > 0);
    series->holds--;
}

static int append_lane(Lanes *lanes, Lane lane) {
    if (!ARRAY_GROW(lanes->items, lanes->count, lanes->count + 1) || spans_reserve(&lane.halted) < 0)
        return -ENOMEM;
    lanes->items[lanes->count++] = lane;
    return 0;
}

int store_add_lane(Store *store, Scope scope, const Lane *lane) {
    Lane added = *lane;
    added.sibling = 0;
    store->generation++;
    if (scope != SCOPE_UNCORE)
        return append_lane(&store->cpus, added);
    for (size_t i = 0; i < store->uncore.count; i++) {
        const Lane *other = &store->uncore.items[i];
        if (other->place.socket == lane->place.socket && text_equal(other->pmu, lane->pmu))
            added.sibling++;
    }
    return append_lane(&store->uncore, added);
}

static int resize_rings(Store *store, const size_t rows[TIER_COUNT]) {
    int r = 0;
    for (Tier tier = 0; r >= 0 && tier < TIER_COUNT; tier++)
        r = ring_resize(&store->timeline.spans[tier], rows[tier], sizeof(Span));
    /* The charges' rows go with the timeline's, and are never fewer. */
    for (Tier tier = 0; r >= 0 && tier < TIER_COUNT; tier++)
        r = ring_resize(&store->charges[tier].starts, rows[tier], sizeof(uint32_t));
    const size_t rows_of_range[TIER_COUNT] = {1, rows[TIER_SECONDS], rows[TIER_MINUTES]};
    SERIES_EACH(series, store)
        if (r >= 0 && series->holds > 0 && series->key.scope != SCOPE_CGROUP)
            r = machine_counts_resize(&series->machine, store_lanes(store, series->key.scope)->count,
                                      series_is_range(series) ? rows_of_range : rows);
    return r;
}

int store_make_room(Store *store, const Retention *retention) {
    store->generation++;
    size_t width = row_width(MAX(store->cpus.count, store->uncore.count));
    if (!ARRAY_GROW(store->scratch, store->scratch_width, width))
        return -ENOMEM;
    store->scratch_width = width;

    size_t rows[TIER_COUNT];
    for (Tier tier = 0; tier < TIER_COUNT; tier++)
        rows[tier] = MAX(retention->rows[tier], store->retention.rows[tier]);
    int r = resize_rings(store, rows);
    store->targets.lane_words = (store->cpus.count + 63) / 64;
    TARGETS_EACH(target, &store->targets)
        if (r >= 0 && (target->counts || target_is_alive(target)))
            r = target_make_room(target, &store->targets);
    for (Gap gap = GAP_OFFLINE; r >= 0 && gap < GAP_COUNT; gap++)
        r = spans_reserve(&store->outages[gap]);
    return r;
}

int store_fit(Store *store, const Retention *retention, uint64_t memory_limit) {
    int r = store_make_room(store, retention);
    if (r >= 0) {
        store->retention = *retention;
        store->memory_limit = memory_limit;
        store_merge_crowded(store);
    }
    /* It only shrinks, so a failure leaves more room than is needed. */
    if (store->retention.rows[TIER_SAMPLES] > 0)
        resize_rings(store, store->retention.rows);
    return r;
}

/* The totals go on from where they were, so they lack the time in between. */
static void resume_series(Store *store, Series *series, uint64_t now_ns) {
    if (series->lives.count > 0) {
        Span away = {spans_last_end(&series->lives), now_ns};
        series->machine.gap_seconds += span_seconds(away);
        TARGETS_EACH(target, &store->targets)
            if (series->key.scope == SCOPE_CGROUP && target->counts)
                target->counts[series->target_slot].gap_seconds +=
                    (double)spans_overlap_ns(&target->lives, away) / NS_PER_SECOND;
    }
    series->epoch = store->generation;
    spans_add(&series->lives, (Span){now_ns, TIME_NEVER});
}

void store_switch_series(Store *store, Measures *measures, Ratios *ratios, uint64_t now_ns) {
    store->generation++;
    ratios_done(&store->ratios);
    store->ratios = *ratios;
    *ratios = (Ratios){0};
    SERIES_EACH(series, store) {
        if (series->holds > 0 && !series_is_fed(series))
            resume_series(store, series, now_ns);
        else if (series->holds == 0 && series_is_fed(series))
            spans_end(&series->lives, now_ns);
    }
    measures_done(&store->measures);
    store->measures = *measures;
    *measures = (Measures){0};
    store->measures_generation++;
    ratios_find_inputs(store);
}

uint64_t store_bytes(const Store *store) {
    uint64_t bytes = budget_past_series_bytes(store);
    SERIES_EACH(series, store)
        for (Tier tier = 0; series_is_fed(series) && tier < TIER_COUNT; tier++)
            bytes += ring_bytes(&series->machine.rows[tier]);
    for (Tier tier = 0; tier < TIER_COUNT; tier++)
        bytes += store->charges[tier].capacity * sizeof(Charge);
    TARGETS_EACH(target, &store->targets)
        bytes += target_bytes(target);
    return bytes;
}
