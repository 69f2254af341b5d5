/* A track on its timeline, driven as the sampler does. */

#include "daemon/store/machine-counts.h"
#include "tests/unit/numeric.h"

#define TICK_NS (100 * NS_PER_MS)
#define START_NS (1000 * NS_PER_SECOND)

typedef struct Bench {
    Timeline timeline;
    Retention retention;
    Track *track;
} Bench;

static int set_up(void **state) {
    static const RetentionWish wish = {
        {10 * NS_PER_SECOND, 2 * NS_PER_MINUTE, 24 * NS_PER_HOUR}, 64 << 20, TICK_NS, NS_PER_SECOND};
    static Bench bench;
    *state = &bench;
    bench.retention = retention_fit(&wish, 3);
    timeline_init(&bench.timeline, START_NS, 0);
    return timeline_resize(&bench.timeline, &bench.retention) ||
           track_new(&bench.timeline, false, START_NS, &bench.track) || track_resize(bench.track, 1, &bench.retention);
}

static int tear_down(void **state) {
    Bench *bench = *state;
    track_free(bench->track);
    timeline_done(&bench->timeline);
    return 0;
}

static void commit(Bench *bench, uint64_t length_ns) {
    uint64_t now_ns = bench->timeline.end_ns + length_ns;
    track_commit(bench->track, timeline_push(&bench->timeline, now_ns));
    RowRun run;
    for (Tier tier = 0; tier < TIER_MINUTES; tier++)
        while (timeline_merge(&bench->timeline, tier, now_ns - settling_ns(TICK_NS), bench->retention.rows[tier], &run))
            track_merge(bench->track, run);
}

static void measure(Bench *bench, double count, uint64_t length_ns) {
    track_add(bench->track, &bench->timeline, 0, count, &(Stretch){length_ns, length_ns, 0, 0});
    commit(bench, length_ns);
}

static void leave_pending(Bench *bench, int rows) {
    for (int i = 0; i < rows; i++) {
        track_miss(bench->track, 0, GAP_PENDING, TICK_NS);
        commit(bench, TICK_NS);
    }
}

static const Tally *sample_row(const Bench *bench, uint64_t row) {
    return track_tally(bench->track, &(RowRun){TIER_SAMPLES, row, 1}, 1);
}

/* Walks all history. Each slice must begin where the last one ended. */
static void assert_history_holds(const Bench *bench, uint64_t step_ns, double count, double peak) {
    double sum = 0, highest = 0;
    uint64_t from_ns = START_NS;
    for (Slice slice; timeline_slice(&bench->timeline, from_ns, UINT64_MAX, step_ns, &slice);) {
        assert_int_equal(slice.span.start_ns, from_ns);
        const Tally *tally = track_tally(bench->track, slice.runs, slice.run_count);
        sum += tally->count;
        highest = MAX(highest, tally_peak(tally));
        from_ns = slice.span.end_ns;
    }
    assert_int_equal(from_ns, bench->timeline.end_ns);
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
    const Total *total = &bench->track->lanes[0].total;
    assert_int_equal(total->whole + (uint64_t)total->rest, (UINT64_C(1) << 62) + 25);
}

static void a_late_estimate_is_spread_over_the_rows_that_waited(void **state) {
    Bench *bench = *state;
    leave_pending(bench, 3);
    assert_true(sample_row(bench, 1)->gap == GAP_PENDING && sample_row(bench, 1)->seconds == 0);
    track_add(bench->track, &bench->timeline, 0, 400, &(Stretch){4 * TICK_NS, TICK_NS / 2, 3 * TICK_NS, 3});
    commit(bench, TICK_NS);
    for (uint64_t row = 0; row < 4; row++) {
        const Tally *tally = sample_row(bench, row);
        assert_int_equal(tally->gap, GAP_NONE);
        assert_near(tally->count, 100, 1e-4);
        assert_near(tally->running_seconds / tally->seconds, 0.125, 0.02);
    }
}

static void rows_that_wait_in_vain_become_a_gap(void **state) {
    Bench *bench = *state;
    measure(bench, 1, TICK_NS);
    leave_pending(bench, 2);
    track_abandon(bench->track, 0, 50, GAP_STARVED);
    assert_int_equal(sample_row(bench, 0)->gap, GAP_NONE);
    assert_int_equal(sample_row(bench, 1)->gap, GAP_STARVED);
    assert_int_equal(sample_row(bench, 2)->gap, GAP_STARVED);
}

static void a_new_lane_has_no_past_and_the_old_one_keeps_its_own(void **state) {
    Bench *bench = *state;
    for (int i = 0; i < 2000; i++)
        measure(bench, 10, TICK_NS);
    assert_int_equal(track_resize(bench->track, 2, &bench->retention), 0);
    assert_history_holds(bench, 0, 20000, 100);
    const Tally *lanes = sample_row(bench, 1999);
    assert_true(lanes[1].gap == GAP_ABSENT && lanes[1].seconds == 0 && !bench->track->lanes[1].counted);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup_teardown(every_step_sees_each_event_once_and_the_peak, set_up, tear_down),
        cmocka_unit_test_setup_teardown(a_total_keeps_fractions_however_large_it_is, set_up, tear_down),
        cmocka_unit_test_setup_teardown(a_late_estimate_is_spread_over_the_rows_that_waited, set_up, tear_down),
        cmocka_unit_test_setup_teardown(rows_that_wait_in_vain_become_a_gap, set_up, tear_down),
        cmocka_unit_test_setup_teardown(a_new_lane_has_no_past_and_the_old_one_keeps_its_own, set_up, tear_down),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
