/* The machine's series, from a source's writes to a query's cells. */

#include "tests/unit/store-bench.h"

static LaneCount *lane_of(const Bench *bench, size_t lane) {
    return &bench->machine->machine.lanes[lane];
}

static void measure(Bench *bench, double count, uint64_t length_ns) {
    lane_add(lane_of(bench, 0), count, (float)length_ns, (float)length_ns);
    bench_commit(bench, length_ns);
}

static void miss(Bench *bench, Gap gap, int rows) {
    for (int i = 0; i < rows; i++) {
        lane_miss(lane_of(bench, 0), gap);
        bench_commit(bench, TICK_NS);
    }
}

static Cell sample_row(const Bench *bench, uint64_t row) {
    return bench_cell(bench, ROLLUP_CPU, "0", ticks(row, 1));
}

/* Walks all history. Each slice must begin where the last one ended. */
static void assert_history_holds(const Bench *bench, uint64_t step_ns, double count, double peak) {
    CLEANUP(query_done) Query query = {.request = {.range = {0, TIME_NEVER}, .step_ns = step_ns}};
    double sum = 0, highest = 0;
    uint64_t from_ns = START_NS;
    while (bench_next(bench, &query)) {
        assert_int_equal(query.slice.span.start_ns, from_ns);
        Cell cell = query_cell(&query, 0, 0);
        sum += cell.value * span_seconds(query.slice.span);
        highest = MAX(highest, cell.peak);
        from_ns = query.slice.span.end_ns;
    }
    assert_int_equal(from_ns, bench_now(bench));
    assert_near(sum, count, 2e-4);
    assert_near(highest, peak, 1e-4);
}

static void every_step_sees_each_event_once_and_the_peak(void **state) {
    static const uint64_t steps_ms[] = {0, 100, 250, 1000, 7000, 60000, 90000, 3600000};
    Bench *bench = *state;
    uint64_t random = 1;
    double total = 0, peak = 0;
    for (int tick = 1; tick <= 8000; tick++) {
        /* Ticks are late at times, and now and then by minutes. */
        uint64_t length_ns = TICK_NS / 2 + random_below(&random, tick % 1500 ? TICK_NS : 3 * NS_PER_MINUTE);
        double rate = (double)random_below(&random, tick == 20 ? 1000000 : 1000);
        double count = rate * (double)length_ns / NS_PER_SECOND;
        measure(bench, count, length_ns);
        total += count;
        peak = MAX(peak, rate);
        if (tick % 7 == 0)
            assert_history_holds(bench, steps_ms[random_below(&random, ELEMENTS(steps_ms))] * NS_PER_MS, total, peak);
    }
}

static void a_total_keeps_fractions_however_large_it_is(void **state) {
    Bench *bench = *state;
    measure(bench, 0x1p62, TICK_NS);
    for (int i = 0; i < 100; i++)
        measure(bench, 0.25, TICK_NS);
    const Total *total = &lane_of(bench, 0)->total;
    assert_int_equal(total->whole + (uint64_t)total->rest, (UINT64_C(1) << 62) + 25);
}

static void a_late_estimate_is_spread_over_the_rows_that_waited(void **state) {
    Bench *bench = *state;
    miss(bench, GAP_PENDING, 3);
    assert_true(sample_row(bench, 1).gap == GAP_PENDING && isnan(sample_row(bench, 1).value));
    machine_counts_add_late(&bench->machine->machine, &bench->store.timeline, 0, 400,
                            (GroupTimes){4 * TICK_NS, TICK_NS / 2}, (Pending){3 * TICK_NS, 3});
    bench_commit(bench, TICK_NS);
    for (uint64_t row = 0; row < 4; row++) {
        Cell cell = sample_row(bench, row);
        assert_int_equal(cell.gap, GAP_NONE);
        assert_near(cell.value, 1000, 1e-4);
        assert_near(cell.coverage, 0.125, 0.02);
    }
}

static void rows_that_wait_in_vain_become_a_gap(void **state) {
    Bench *bench = *state;
    measure(bench, 1, TICK_NS);
    miss(bench, GAP_PENDING, 2);
    machine_counts_abandon(&bench->machine->machine, 0, (Pending){2 * TICK_NS, 50}, GAP_STARVED);
    assert_int_equal(sample_row(bench, 0).gap, GAP_NONE);
    assert_int_equal(sample_row(bench, 1).gap, GAP_STARVED);
    assert_int_equal(sample_row(bench, 2).gap, GAP_STARVED);
}

static void a_new_lane_has_no_past_and_the_old_one_keeps_its_own(void **state) {
    Bench *bench = *state;
    for (int i = 0; i < 2000; i++)
        measure(bench, 10, TICK_NS);
    bench_add_cpu(bench);
    assert_history_holds(bench, 0, 20000, 100);
    Cell cell = bench_cell(bench, ROLLUP_CPU, "1", ticks(1999, 1));
    assert_true(cell.gap == GAP_ABSENT && isnan(cell.value) && !lane_of(bench, 1)->has_total);
}

/* CPU 1 counts 100 a second throughout. CPU 0 does for 3 s, is offline for 5, and then has a gap of this kind for 2. */
static Cell sum_with_offline_cpu_and(Bench *bench, Gap gap) {
    bench_add_cpu(bench);
    spans_add(&bench->store.cpus.items[0].halted, ticks(30, 50));
    for (int tick = 0; tick < 100; tick++) {
        lane_add(lane_of(bench, 1), 10, (float)TICK_NS, (float)TICK_NS);
        if (tick < 30)
            measure(bench, 10, TICK_NS);
        else
            miss(bench, tick < 80 ? GAP_OFFLINE : gap, 1);
    }
    return bench_cell(bench, ROLLUP_MACHINE, "all", ticks(0, 100));
}

static void offline_time_counts_as_zero_in_a_sum(void **state) {
    Cell cell = sum_with_offline_cpu_and(*state, GAP_OFFLINE);
    assert_near(cell.value, 130, 1e-3);
    assert_near(cell.coverage, 1, 0);
}

static void offline_time_counts_as_zero_also_beside_a_worse_gap(void **state) {
    Cell cell = sum_with_offline_cpu_and(*state, GAP_PAUSED);
    assert_near(cell.value, 150, 1e-3);
    assert_near(cell.coverage, (1 + 3.0 / 5) / 2, 1e-3);
    assert_int_equal(cell.gap, GAP_PAUSED);
}

static void series_are_joined_only_where_their_meanings_agree(UNUSED void **state) {
    static const struct {
        const char *a, *b;
        bool agree;
    } cases[] = {
        {"cpu=1", "cpu=1", true},
        {"cpu=1", "cpu=12", false},
        {"cpu=1", "cpu_core=1", false},
        {"core=1 atom=?", "core=1 atom=2", true},
        {"core=1 atom=3", "core=1 atom=2", false},
        {"imc0=1 imc1=1", "imc0=1", false},
    };
    for (size_t i = 0; i < ELEMENTS(cases); i++) {
        const SeriesKey a = {EVENT, "", SCOPE_CPU, cases[i].a}, b = {EVENT, "", SCOPE_CPU, cases[i].b};
        assert_int_equal(series_keys_agree(&a, &b), cases[i].agree);
        assert_int_equal(series_keys_agree(&b, &a), cases[i].agree);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        BENCH_TEST(every_step_sees_each_event_once_and_the_peak),
        BENCH_TEST(a_total_keeps_fractions_however_large_it_is),
        BENCH_TEST(a_late_estimate_is_spread_over_the_rows_that_waited),
        BENCH_TEST(rows_that_wait_in_vain_become_a_gap),
        BENCH_TEST(a_new_lane_has_no_past_and_the_old_one_keeps_its_own),
        BENCH_TEST(offline_time_counts_as_zero_in_a_sum),
        BENCH_TEST(offline_time_counts_as_zero_also_beside_a_worse_gap),
        cmocka_unit_test(series_are_joined_only_where_their_meanings_agree),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
