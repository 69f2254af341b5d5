#pragma once

/* A store with one event for the machine and one for cgroups, driven as the sampler drives it. */

#include "common/linux/os.h"
#include "daemon/query/query.h"
#include "daemon/store/budget.h"
#include "daemon/store/charging.h"
#include "tests/unit/numeric.h"

#define TICK_NS (100 * NS_PER_MS)
#define START_NS (CLOCK_ORIGIN_NS + 1000 * NS_PER_SECOND)
#define EVENT "misses"

typedef struct Bench {
    Store store;
    Series *machine;
    Series *cgroups;
} Bench;

static inline void bench_fit(Bench *bench, uint64_t memory_limit) {
    const RetentionWish wish = {
        {10 * NS_PER_SECOND, 2 * NS_PER_MINUTE, 24 * NS_PER_HOUR}, memory_limit, TICK_NS, NS_PER_SECOND, 0};
    Retention retention = budget_retention(&bench->store, &wish, row_width(bench->store.cpus.count), true);
    assert_int_equal(store_fit(&bench->store, &retention, memory_limit), 0);
}

static inline void bench_add_cpu(Bench *bench) {
    const Lane lane = {.place.cpu = (int)bench->store.cpus.count, .online = true, .wanted = true};
    assert_int_equal(store_add_lane(&bench->store, SCOPE_CPU, &lane), 0);
    bench_fit(bench, 64 << 20);
}

static inline void bench_add_series(Bench *bench, Scope scope, Measures *measures, Series **ret) {
    const Measure event = {.name = EVENT, .scope = scope, .unit = "", .until_ns = TIME_NEVER, .meaning = "cpu=1"};
    assert_int_equal(store_hold_series(&bench->store, &(SeriesKey){EVENT, "", scope, event.meaning}, ret), 0);
    assert_int_equal(measures_add(measures, &event), 0);
}

static inline int bench_set_up(void **state) {
    static Bench bench;
    Measures measures = {0};
    *state = &bench;
    bench_add_series(&bench, SCOPE_CPU, &measures, &bench.machine);
    bench_add_series(&bench, SCOPE_CGROUP, &measures, &bench.cgroups);
    bench_add_cpu(&bench);
    store_switch_series(&bench.store, &measures, &(Ratios){0}, START_NS);
    store_follow_wall_clock(&bench.store, -(int64_t)START_NS);
    store_start(&bench.store, START_NS);
    return 0;
}

static inline int bench_tear_down(void **state) {
    store_done(&((Bench *)*state)->store);
    return 0;
}

#define BENCH_TEST(test) cmocka_unit_test_setup_teardown(test, bench_set_up, bench_tear_down)

static inline uint64_t bench_now(const Bench *bench) {
    return bench->store.timeline.end_ns;
}

static inline void bench_commit(Bench *bench, uint64_t length_ns) {
    store_end_row(&bench->store, bench_now(bench) + length_ns);
    store_commit(&bench->store, settling_ns(TICK_NS));
}

/* Goes on to the next slice. */
static inline bool bench_next(const Bench *bench, Query *query) {
    size_t work = 0;
    int r = QUERY_WORKING;
    while (r == QUERY_WORKING)
        r = query_advance(query, &bench->store, QUERY_NO_HORIZON, &work, &(Error){0});
    assert_true(r >= 0);
    return r == QUERY_HAS_SLICE;
}

/* The event's cell in one column, over a range of rows that one step holds. */
static inline Cell bench_cell(const Bench *bench, Rollup rollup, const char *id, Span range) {
    CLEANUP(query_done) Query query = {.request = {.rollup = rollup, .range = range, .step_ns = 1000 * NS_PER_HOUR}};
    assert_true(bench_next(bench, &query));
    for (size_t i = 0; i < query.columns.count; i++)
        if (strcmp(query.columns.items[i].id, id) == 0)
            return query_cell(&query, 0, i);
    return (Cell){.value = NAN, .gap = GAP_ABSENT};
}

static inline Span ticks(uint64_t first, uint64_t count) {
    return (Span){START_NS + first * TICK_NS, START_NS + (first + count) * TICK_NS};
}
