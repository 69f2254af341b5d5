#include "daemon/source/perf/scaler.h"
#include "tests/unit/numeric.h"

#define TICK_NS (100 * NS_PER_MS)

/* A group of two as the kernel has it, and the scaler that follows it. */
typedef struct Bench {
    GroupReading kernel;
    Scaler scaler;
    uint64_t last_values[2];
    uint64_t gauges;
    GroupReading deltas;
    double total;
} Bench;

static Estimate read_after(Bench *bench, uint64_t enabled_ns, uint64_t running_ns, uint64_t counted) {
    bench->kernel.count = 2;
    bench->kernel.enabled_ns += enabled_ns;
    bench->kernel.running_ns += running_ns;
    bench->kernel.values[0] += counted;
    bench->deltas = bench->kernel;
    ScalerLimits limits = {2 * NS_PER_SECOND, TICK_NS, 100, bench->gauges};
    Estimate step = scaler_estimate(&bench->scaler, bench->last_values, &bench->deltas, &limits);
    if (step.verdict == VERDICT_MEASURED)
        bench->total += (double)bench->deltas.values[0] * step.factor;
    return step;
}

static void a_group_that_always_runs_is_not_scaled(UNUSED void **state) {
    Bench bench = {0};
    for (int i = 0; i < 10; i++) {
        Estimate step = read_after(&bench, TICK_NS + i, TICK_NS + i, 12345);
        assert_true(step.factor == 1 && step.covered_ns == TICK_NS + i && step.lost_ns == 0);
    }
    assert_near(bench.total, 123450, 0);
}

/* Scaling the lifetime totals would give 1600. */
static void each_interval_has_its_own_factor(UNUSED void **state) {
    Bench bench = {0};
    read_after(&bench, TICK_NS, TICK_NS, 1000);
    read_after(&bench, TICK_NS, TICK_NS / 4, 0);
    assert_near(bench.total, 1000, 0);
    read_after(&bench, TICK_NS, TICK_NS / 4, 250);
    assert_near(bench.total, 2000, 0);
}

static void time_without_running_is_covered_by_the_next_estimate(UNUSED void **state) {
    Bench bench = {0};
    for (int i = 0; i < 20; i++)
        assert_int_equal(read_after(&bench, TICK_NS, 0, 0).verdict, VERDICT_CARRIED);
    Estimate step = read_after(&bench, TICK_NS, TICK_NS / 2, 50);
    assert_int_equal(step.covered_ns, 21 * TICK_NS);
    assert_near(bench.total, 2100, 1e-12);
}

static void a_starved_stretch_is_never_extrapolated(UNUSED void **state) {
    Bench bench = {0};
    for (int i = 0; i < 20; i++)
        read_after(&bench, TICK_NS, 0, 0);
    Estimate step = read_after(&bench, TICK_NS, 0, 0);
    assert_true(step.verdict == VERDICT_STARVED && step.lost_ns == 21 * TICK_NS);
    step = read_after(&bench, TICK_NS, 0, 0);
    assert_true(step.verdict == VERDICT_STARVED && step.lost_ns == TICK_NS);

    step = read_after(&bench, TICK_NS, TICK_NS / 10, 10);
    assert_true(step.covered_ns == TICK_NS / 10 && step.lost_ns == TICK_NS / 10 * 9);
    assert_near(bench.total, 10, 0);
    read_after(&bench, TICK_NS, TICK_NS / 10, 10);
    assert_near(bench.total, 110, 1e-12);
}

static void idleness_neither_starves_nor_drops_what_is_carried(UNUSED void **state) {
    Bench bench = {0};
    read_after(&bench, TICK_NS, 0, 0);
    for (int i = 0; i < 100; i++)
        assert_int_equal(read_after(&bench, 0, 0, 0).verdict, VERDICT_IDLE);
    read_after(&bench, TICK_NS, TICK_NS, 100);
    assert_near(bench.total, 200, 0);
}

static void counts_and_times_wrap_at_2_to_the_64(UNUSED void **state) {
    const uint64_t near_end = UINT64_MAX - 5;
    Bench bench = {.kernel = {2, near_end, near_end, {near_end}},
                   .scaler = {.enabled_ns = near_end, .running_ns = near_end}};
    bench.last_values[0] = near_end;
    read_after(&bench, TICK_NS, TICK_NS / 2, 100);
    assert_near(bench.total, 200, 0);
}

static void an_impossible_reading_is_dropped_with_the_delta_from_it(UNUSED void **state) {
    static const uint64_t readings[][3] = {
        {TICK_NS, TICK_NS, UINT64_C(1) << 60},
        {TICK_NS, TICK_NS, -UINT64_C(1)},
        {TICK_NS, 2 * TICK_NS, 1},
        {-TICK_NS, TICK_NS, 1},
        {TICK_NS, -TICK_NS, 1},
        {20 * TICK_NS, TICK_NS, 1},
        {TICK_NS, 1000, 10 * NS_PER_SECOND},
    };
    for (size_t i = 0; i < ELEMENTS(readings); i++) {
        Bench bench = {0};
        read_after(&bench, TICK_NS, TICK_NS, 100);
        Estimate step = read_after(&bench, readings[i][0], readings[i][1], readings[i][2]);
        assert_true(step.verdict == VERDICT_INVALID && step.lost_ns == TICK_NS && step.running_ns == 0);
        assert_int_equal(read_after(&bench, TICK_NS, TICK_NS, 100).verdict, VERDICT_INVALID);
        read_after(&bench, TICK_NS, TICK_NS, 100);
        assert_near(bench.total, 200, 0);
    }
}

static void running_a_little_longer_than_enabled_does_not_shrink_a_count(UNUSED void **state) {
    Bench bench = {0};
    assert_int_equal(read_after(&bench, TICK_NS, TICK_NS + 1000, 100).running_ns, TICK_NS);
    assert_near(bench.total, 100, 0);
}

static void a_gauge_may_fall_and_keeps_its_level(UNUSED void **state) {
    Bench bench = {.gauges = 1 << 1};
    for (uint64_t level = 40; level > 37; level--) {
        bench.kernel.values[1] = level;
        assert_int_equal(read_after(&bench, TICK_NS, TICK_NS, 7).verdict, VERDICT_MEASURED);
        assert_true(bench.deltas.values[0] == 7 && bench.deltas.values[1] == level);
    }
}

/* At one event a nanosecond, the total must be the covered time. */
static void all_time_is_covered_lost_or_carried_on_any_schedule(UNUSED void **state) {
    for (uint64_t seed = 0; seed < 200; seed++) {
        Bench bench = {0};
        uint64_t random = seed, covered_ns = 0, lost_ns = 0, runs_one_in = 1 + seed % 25;
        for (int i = 0; i < 1000; i++) {
            uint64_t enabled_ns = random_below(&random, 10) ? random_below(&random, 2 * TICK_NS) : 0;
            uint64_t running_ns = random_below(&random, runs_one_in) ? 0 : random_below(&random, enabled_ns + 1);
            Estimate step = read_after(&bench, enabled_ns, running_ns, running_ns);
            covered_ns += step.covered_ns;
            lost_ns += step.lost_ns;
            if (step.verdict == VERDICT_INVALID || step.covered_ns > 2 * NS_PER_SECOND + enabled_ns ||
                covered_ns + lost_ns + bench.scaler.carried_ns != bench.kernel.enabled_ns)
                fail_msg("seed %ju, read %d", (uintmax_t)seed, i);
        }
        assert_near(bench.total, covered_ns, 1e-12);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_group_that_always_runs_is_not_scaled),
        cmocka_unit_test(each_interval_has_its_own_factor),
        cmocka_unit_test(time_without_running_is_covered_by_the_next_estimate),
        cmocka_unit_test(a_starved_stretch_is_never_extrapolated),
        cmocka_unit_test(idleness_neither_starves_nor_drops_what_is_carried),
        cmocka_unit_test(counts_and_times_wrap_at_2_to_the_64),
        cmocka_unit_test(an_impossible_reading_is_dropped_with_the_delta_from_it),
        cmocka_unit_test(running_a_little_longer_than_enabled_does_not_shrink_a_count),
        cmocka_unit_test(a_gauge_may_fall_and_keeps_its_level),
        cmocka_unit_test(all_time_is_covered_lost_or_carried_on_any_schedule),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
