/* Rings, samples, retention and peaks, each alone. test-store.c has them together. */

#include "common/linux/os.h"
#include "daemon/store/peaks.h"
#include "daemon/store/retention.h"
#include "daemon/store/ring.h"
#include "daemon/store/sample.h"
#include "tests/unit/numeric.h"

static void assert_ring_holds(const Ring *ring, uint64_t first, uint64_t next) {
    assert_null(ring_row(ring, first - 1));
    assert_null(ring_row(ring, next));
    for (uint64_t number = first; number < next; number++)
        assert_memory_equal(ring_row(ring, number), &number, sizeof(number));
}

static void a_ring_keeps_its_newest_rows_through_any_resizing(UNUSED void **state) {
    Ring ring = {0};
    uint64_t random = 1, first = 0, next = 0;
    for (int round = 0; round < 500; round++) {
        size_t capacity = 1 + random_below(&random, 20);
        assert_int_equal(ring_resize(&ring, capacity, sizeof(uint64_t)), 0);
        for (uint64_t pushes = random_below(&random, 30); pushes > 0; pushes--)
            *(uint64_t *)ring_push(&ring) = next++;
        first = MAX(first, next - MIN(next, capacity));
        assert_ring_holds(&ring, first, next);
    }
    ring_done(&ring);
}

static void a_widened_row_gains_cells_that_are_absent(UNUSED void **state) {
    Ring ring = {0};
    assert_int_equal(ring_resize(&ring, 4, sizeof(Sample)), 0);
    *(Sample *)ring_push(&ring) = sample_make(5, 1, 1, GAP_NONE);
    assert_int_equal(ring_resize(&ring, 4, 2 * sizeof(Sample)), 0);
    const Sample *row = ring_row(&ring, 0);
    assert_near(row[0].rate, 5, 0);
    assert_int_equal(sample_gap_reason(row[1]), GAP_ABSENT);
    ring_done(&ring);
}

static void a_sample_packs_any_length_coverage_and_reason(UNUSED void **state) {
    uint64_t random = 1;
    for (int i = 0; i < 100000; i++) {
        double seconds = 1e-6 * exp((double)random_below(&random, 28000) / 1000);
        double coverage = (double)(1 + random_below(&random, 1000)) / 1000;
        Gap gap = (Gap)random_below(&random, GAP_COUNT);
        Sample sample = sample_make(0, seconds, coverage, gap);
        assert_near(sample_seconds(sample), seconds, 6.2e-5);
        assert_true(fabs(sample_coverage(sample) - coverage) <= 1.0 / FULL_COVERAGE);
        assert_true(sample_coverage(sample) > 0 && (sample_coverage(sample) == 1) == (coverage == 1));
        assert_int_equal(sample_gap_reason(sample), gap);
    }
}

static void a_gap_does_not_count_as_zero_in_a_mean(UNUSED void **state) {
    const Sample samples[] = {sample_make(100, 1, 1, GAP_NONE), sample_gap(GAP_OFFLINE),
                              sample_make(400, 0.5, 1, GAP_NONE), sample_gap(GAP_ABSENT)};
    Tally tally = {0};
    for (size_t i = 0; i < ELEMENTS(samples); i++)
        tally_add_samples(&tally, 1, &(const Sample *){&samples[i]}, 1);
    Summary summary = tally_summary(&tally);
    assert_near(summary.mean.rate, 200, 0);
    assert_near(sample_seconds(summary.mean), 1.5, 0);
    assert_near(summary.peak, 400, 0);
    assert_int_equal(sample_gap_reason(summary.mean), GAP_OFFLINE);
}

static const RetentionWish DEFAULT_WISH = {
    {NS_PER_MINUTE, 15 * NS_PER_MINUTE, 24 * NS_PER_HOUR}, 64 << 20, 100 * NS_PER_MS, NS_PER_SECOND, 0};

static void retention_fills_its_limit_and_gives_up_old_minutes_first(UNUSED void **state) {
    Retention before = retention_fit(&DEFAULT_WISH, 1);
    assert_false(before.shortened);
    assert_memory_equal(before.keep_ns, DEFAULT_WISH.keep_ns, sizeof(before.keep_ns));
    for (size_t series = 2; series < 20000; series += 37) {
        Retention now = retention_fit(&DEFAULT_WISH, series);
        assert_in_range(now.bytes, now.shortened ? DEFAULT_WISH.memory_limit / 100 * 98 : 1, DEFAULT_WISH.memory_limit);
        for (Tier tier = 0; tier < TIER_COUNT; tier++)
            assert_true(now.keep_ns[tier] <= before.keep_ns[tier]);
        if (now.keep_ns[TIER_MINUTES] > NS_PER_HOUR)
            assert_int_equal(now.keep_ns[TIER_SECONDS], 15 * NS_PER_MINUTE);
        before = now;
    }
    assert_true(before.keep_ns[TIER_SAMPLES] < NS_PER_MINUTE);
}

static void the_shortest_retention_still_feeds_the_next_tier(UNUSED void **state) {
    RetentionWish wish = DEFAULT_WISH;
    wish.memory_limit = 1;
    Retention least = retention_fit(&wish, 100);
    assert_true(least.shortened);
    assert_true(least.keep_ns[TIER_SAMPLES] >= NS_PER_SECOND + carry_limit_ns(NS_PER_SECOND));
    assert_true(least.keep_ns[TIER_SECONDS] > NS_PER_MINUTE);
}

static uint64_t observe_for(Peaks *peaks, uint64_t now_ns, int ticks, double scaled_rate, double coverage) {
    for (int i = 0; i < ticks; i++)
        peaks_observe(peaks, now_ns += 100 * NS_PER_MS, 0.1, scaled_rate, scaled_rate * coverage);
    return now_ns;
}

static void a_peak_lasts_a_minute_even_just_after_boot(UNUSED void **state) {
    Peaks peaks = {0};
    assert_true(peaks_highest(&peaks, CLOCK_ORIGIN_NS) < 0);
    uint64_t now_ns = observe_for(&peaks, observe_for(&peaks, CLOCK_ORIGIN_NS, 1, 5e6, 1), 599, 1000, 1);
    assert_near(peaks_highest(&peaks, now_ns), 5e6, 0);
    now_ns = observe_for(&peaks, now_ns, 11, 1000, 1);
    assert_near(peaks_highest(&peaks, now_ns), 1000, 0);
    assert_true(peaks_highest(&peaks, now_ns + 2 * NS_PER_MINUTE) < 0);
}

static void buckets_are_cumulative_and_hold_their_upper_bound(UNUSED void **state) {
    static const double rates[] = {0, 10, 11, 1e11, 1e15};
    static const uint64_t expected[RATE_BUCKETS] = {2, 3, 3, 3, 3, 3, 3, 3, 3, 3, 4, 5};
    Peaks peaks = {0};
    for (size_t i = 0; i < ELEMENTS(rates); i++)
        observe_for(&peaks, CLOCK_ORIGIN_NS + i * NS_PER_SECOND, 1, rates[i], 1);
    assert_memory_equal(peaks.cumulative, expected, sizeof(expected));
    assert_near(peaks.sum, 1e15 + 1e11 + 21, 0);
}

static void a_peak_claims_what_was_counted_and_the_usual_rate_for_the_rest(UNUSED void **state) {
    Peaks peaks = {0};
    uint64_t now_ns = observe_for(&peaks, CLOCK_ORIGIN_NS, 300, 1000, 0.25);
    assert_near(peaks_highest(&peaks, now_ns), 1000, 1e-3);
    now_ns = observe_for(&peaks, now_ns, 1, 4e6, 0.25);
    assert_near(peaks_highest(&peaks, now_ns), 1e6 + 750, 1e-6);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_ring_keeps_its_newest_rows_through_any_resizing),
        cmocka_unit_test(a_widened_row_gains_cells_that_are_absent),
        cmocka_unit_test(a_sample_packs_any_length_coverage_and_reason),
        cmocka_unit_test(a_gap_does_not_count_as_zero_in_a_mean),
        cmocka_unit_test(retention_fills_its_limit_and_gives_up_old_minutes_first),
        cmocka_unit_test(the_shortest_retention_still_feeds_the_next_tier),
        cmocka_unit_test(a_peak_lasts_a_minute_even_just_after_boot),
        cmocka_unit_test(buckets_are_cumulative_and_hold_their_upper_bound),
        cmocka_unit_test(a_peak_claims_what_was_counted_and_the_usual_rate_for_the_rest),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
