/* The sparse history of cgroups (charges.c), and what the memory limit takes from it (budget.c). */

#include <stdio.h>

#include "tests/unit/store-bench.h"

static Target *begin(Bench *bench, const char *path) {
    CLEANUP(target_name_unref) TargetName *name = target_name_new(TARGET_KIND_CGROUP, path, NULL, 0);
    Target *target = NULL;
    assert_int_equal(store_begin_target(&bench->store, name, bench_now(bench), &target), 0);
    return target;
}

static Target *begin_numbered(Bench *bench, size_t number) {
    char path[32];
    snprintf(path, sizeof(path), "/%zu", number);
    return begin(bench, path);
}

/* In the row under way. */
static void charge(Bench *bench, Target *target, double count, double coverage) {
    const Work work = {.count = count,
                       .times = {.enabled_ns = TICK_NS, .running_ns = (uint64_t)(coverage * TICK_NS)},
                       .sees_all = true};
    target_add(&bench->store, target, bench->cgroups, &work);
}

static void pass_ticks(Bench *bench, int count) {
    for (int i = 0; i < count; i++) {
        bench_commit(bench, TICK_NS);
        if (bench_now(bench) % NS_PER_SECOND == START_NS % NS_PER_SECOND)
            store_expire(&bench->store, bench_now(bench));
    }
}

static Cell cell_so_far(const Bench *bench, const char *path) {
    return bench_cell(bench, ROLLUP_CGROUP, path, (Span){START_NS, bench_now(bench)});
}

static double count_so_far(const Bench *bench, const char *path) {
    Cell cell = cell_so_far(bench, path);
    return cell.value * cell.lifetime * span_seconds((Span){START_NS, bench_now(bench)});
}

static void a_row_lists_only_those_that_worked_and_the_others_read_zero(void **state) {
    Bench *bench = *state;
    Target *idle = begin(bench, "/idle"), *busy = begin(bench, "/busy");
    charge(bench, busy, 50, 1);
    pass_ticks(bench, 2);

    const Charges *charges = &bench->store.charges[TIER_SAMPLES];
    uint64_t row = bench->store.timeline.spans[TIER_SAMPLES].first;
    size_t slot = bench->cgroups->target_slot;
    assert_int_equal(charges_row(charges, row).count, 1);
    assert_int_equal(charges_from(charges, row + 1), 0);
    assert_null(charges_find(charges, row, idle->number, slot));
    assert_ptr_equal(charges_find(charges, row, busy->number, slot), charges_row(charges, row).items);
    assert_near(cell_so_far(bench, "/busy").value, 250, 1e-6);
    assert_true(cell_so_far(bench, "/idle").value == 0 && cell_so_far(bench, "/idle").coverage == 1);
}

static void each_count_and_peak_lasts_through_every_merge(void **state) {
    Bench *bench = *state;
    Target *targets[5];
    double totals[ELEMENTS(targets)] = {0}, peaks[ELEMENTS(targets)] = {0};
    uint64_t random = 7;
    for (size_t i = 0; i < ELEMENTS(targets); i++)
        targets[i] = begin_numbered(bench, i);
    for (int tick = 1; tick <= 4000; tick++) {
        for (size_t i = 0; i < ELEMENTS(targets); i++) {
            /* The last one works in about one row of 256. */
            if (random_below(&random, UINT64_C(1) << 2 * i) > 0)
                continue;
            double count = 1 + (double)random_below(&random, 100000);
            charge(bench, targets[i], count, 1);
            totals[i] += count;
            peaks[i] = MAX(peaks[i], count * NS_PER_SECOND / TICK_NS);
        }
        pass_ticks(bench, 1);
        for (size_t i = 0; tick % 97 == 0 && i < ELEMENTS(targets); i++) {
            assert_near(count_so_far(bench, targets[i]->name->id), totals[i], 1e-5);
            assert_near(cell_so_far(bench, targets[i]->name->id).peak, peaks[i], 1e-5);
        }
    }
    assert_true(timeline_oldest_in(&bench->store.timeline, TIER_SECONDS) > START_NS);
}

static void merged_coverage_is_weighted_by_the_counts(void **state) {
    Bench *bench = *state;
    Target *target = begin(bench, "/a");
    charge(bench, target, 900, 1);
    pass_ticks(bench, 1);
    charge(bench, target, 100, 0.5);
    pass_ticks(bench, 2000);
    assert_near(cell_so_far(bench, "/a").coverage, 0.95, 0.01);
    assert_near(count_so_far(bench, "/a"), 1000, 1e-6);
}

static void time_that_was_not_measured_is_no_idleness_also_after_merges(void **state) {
    Bench *bench = *state;
    Target *half = begin(bench, "/half"), *never = begin(bench, "/never");
    for (int tick = 0; tick < 2400; tick++) {
        if (tick % 2 == 0)
            charge(bench, half, 100, 1);
        else
            target_miss(&bench->store, half, bench->cgroups, GAP_STARVED, TICK_NS);
        target_miss(&bench->store, never, bench->cgroups, GAP_FAILED, TICK_NS);
        pass_ticks(bench, 1);
    }
    assert_near(cell_so_far(bench, "/half").value, 1000, 1e-3);
    assert_near(cell_so_far(bench, "/half").coverage, 0.5, 0.01);
    assert_true(isnan(cell_so_far(bench, "/never").value));
    assert_int_equal(cell_so_far(bench, "/never").gap, GAP_FAILED);
}

static void the_limit_takes_quiet_cgroups_and_leaves_the_cause_of_a_burst(void **state) {
    const uint64_t limit = 2 << 20;
    Bench *bench = *state;
    bench_fit(bench, limit);
    Target *quiet[100];
    for (size_t i = 0; i < ELEMENTS(quiet); i++)
        quiet[i] = begin_numbered(bench, i);
    Target *job = begin(bench, "/job");
    charge(bench, job, 1e7, 1);
    pass_ticks(bench, 1);
    store_end_target(job, bench_now(bench));
    assert_false(budget_has_dropped_rows(&bench->store));

    for (int tick = 0; tick < 3000; tick++) {
        for (size_t i = 0; i < ELEMENTS(quiet); i++)
            charge(bench, quiet[i], 10 * (double)(i + 1), 1);
        pass_ticks(bench, 1);
    }
    assert_true(budget_has_dropped_rows(&bench->store));
    assert_in_range(store_bytes(&bench->store), 0, limit);
    assert_near(count_so_far(bench, "/job"), 1e7, 1e-5);
    /* Rows that were taken must not pass for idleness, which would lower a mean. */
    for (size_t i = 0; i < ELEMENTS(quiet); i++) {
        Cell cell = cell_so_far(bench, quiet[i]->name->id);
        if (isnan(cell.value))
            assert_int_equal(cell.gap, GAP_DROPPED);
        else
            assert_near(cell.value, 100 * (i + 1), 1e-3);
    }
}

static void endless_short_jobs_stay_within_the_limit(void **state) {
    const uint64_t limit = 512 << 10;
    Bench *bench = *state;
    bench_fit(bench, limit);
    for (size_t number = 0; number < 6000; number++) {
        Target *job = begin_numbered(bench, number);
        charge(bench, job, number == 10 ? 1e7 : 100, 1);
        store_end_target(job, bench_now(bench) + TICK_NS);
        pass_ticks(bench, 1);
        assert_in_range(store_bytes(&bench->store), 0, limit);
    }
    assert_in_range(bench->store.targets.count, 10, 3000);
    assert_near(count_so_far(bench, "/10"), 1e7, 1e-5);
    assert_near(count_so_far(bench, "/5999"), 100, 1e-5);
}

static void a_quarter_of_the_limit_is_kept_for_targets(UNUSED void **state) {
    const RetentionWish wish = {{NS_PER_MINUTE, NS_PER_HOUR, 24 * NS_PER_HOUR}, 8 << 20, TICK_NS, NS_PER_SECOND, 0};
    assert_in_range(budget_retention(NULL, &wish, 512, false).bytes, (15 << 20) / 2, 8 << 20);
    assert_in_range(budget_retention(NULL, &wish, 512, true).bytes, (11 << 20) / 2, 6 << 20);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        BENCH_TEST(a_row_lists_only_those_that_worked_and_the_others_read_zero),
        BENCH_TEST(each_count_and_peak_lasts_through_every_merge),
        BENCH_TEST(merged_coverage_is_weighted_by_the_counts),
        BENCH_TEST(time_that_was_not_measured_is_no_idleness_also_after_merges),
        BENCH_TEST(the_limit_takes_quiet_cgroups_and_leaves_the_cause_of_a_burst),
        BENCH_TEST(endless_short_jobs_stay_within_the_limit),
        cmocka_unit_test(a_quarter_of_the_limit_is_kept_for_targets),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
