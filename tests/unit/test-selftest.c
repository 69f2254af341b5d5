#include "clients/pmctl/commands/selftest/loops.h"
#include "clients/pmctl/commands/selftest/verdict.h"
#include "tests/unit/refusal.h"

static const Range EXPECTED = {900, 1100};

static WitnessCount after(double count, double enabled_ms, double running_ms) {
    return (WitnessCount){count, enabled_ms * 1e6, running_ms * 1e6, NULL};
}

static CheckVerdict own(double count, double enabled_ms, double running_ms) {
    return judge_own(EXPECTED, (WitnessCount){0}, after(count, enabled_ms, running_ms)).verdict;
}

static void a_count_must_lie_in_its_range(UNUSED void **state) {
    assert_int_equal(own(1000, 5, 5), VERDICT_PASS);
    assert_int_equal(own(899, 5, 5), VERDICT_FAIL);
    assert_int_equal(own(1101, 5, 5), VERDICT_FAIL);
    assert_int_equal(own(0, 5, 5), VERDICT_FAIL);
}

static void a_multiplexed_count_is_scaled_and_fails_only_on_enough_evidence(UNUSED void **state) {
    assert_near(judge_own(EXPECTED, (WitnessCount){0}, after(250, 100, 25)).count, 1000, 0);
    assert_int_equal(own(0, 100, 25), VERDICT_FAIL);
    assert_int_equal(own(0, 4, 1), VERDICT_UNAVAILABLE);
    assert_int_equal(own(0, 100, 0), VERDICT_UNAVAILABLE);
}

static void the_daemon_may_count_more_but_not_less(UNUSED void **state) {
    assert_int_equal(judge_daemon(EXPECTED, (WitnessCount){0}, after(5000, 5, 5)).verdict, VERDICT_PASS);
    assert_int_equal(judge_daemon(EXPECTED, (WitnessCount){0}, after(500, 5, 5)).verdict, VERDICT_FAIL);
    assert_near(judge_daemon(EXPECTED, (WitnessCount){0}, after(1000, 100, 50)).count, 1000, 0);
}

static void warm_misses_are_excused_only_when_the_clock_agrees(UNUSED void **state) {
    Judgement too_many = judge_own(EXPECTED, (WitnessCount){0}, after(5000, 5, 5));
    assert_int_equal(excuse_eviction(too_many, EXPECTED, (double[]){100, 80}).verdict, VERDICT_UNAVAILABLE);
    assert_int_equal(excuse_eviction(too_many, EXPECTED, (double[]){100, 10}).verdict, VERDICT_FAIL);
}

static CheckVerdict verdict_of_charge(ChargedCount charged) {
    return judge_charged((Range){1000, 1100}, charged).verdict;
}

static void a_wrong_charge_fails_unless_the_daemon_said_that_it_missed_some(UNUSED void **state) {
    assert_int_equal(verdict_of_charge((ChargedCount){.count = 1050, .coverage = 1}), VERDICT_PASS);
    assert_int_equal(verdict_of_charge((ChargedCount){.count = 0, .coverage = 1}), VERDICT_FAIL);
    assert_int_equal(verdict_of_charge((ChargedCount){.count = 2000, .coverage = 1, .unnamed = 5000}), VERDICT_FAIL);
    assert_int_equal(verdict_of_charge((ChargedCount){.count = 500, .coverage = 1, .unnamed = 100}), VERDICT_FAIL);
    assert_int_equal(verdict_of_charge((ChargedCount){.count = 500, .coverage = 1, .unnamed = 600}),
                     VERDICT_UNAVAILABLE);
    assert_int_equal(verdict_of_charge((ChargedCount){.count = 500, .coverage = 0.5}), VERDICT_UNAVAILABLE);
    assert_int_equal(verdict_of_charge((ChargedCount){.count = 500, .coverage = 1, .has_gap = true}),
                     VERDICT_UNAVAILABLE);
}

static void every_cold_range_would_catch_a_counter_stuck_at_zero(UNUSED void **state) {
    for (const Workload *workload = WORKLOADS; workload->name; workload++)
        for (size_t i = 0; i < ELEMENTS(workload->expectations) && workload->expectations[i].event; i++)
            assert_true(workload->expectations[i].per_step[RUN_COLD].low > 0);
}

static void a_chase_is_one_cycle_through_every_place_in_no_order(UNUSED void **state) {
    enum {
        PLACES = 1000
    };
    for (size_t stride = CACHE_LINE_BYTES; stride <= 4096; stride *= 64) {
        CLEANUP(field_done) Field field = {0};
        assert_accepted(field_link(&field, PLACES * stride, stride, false, &error));
        bool seen[PLACES] = {0};
        size_t neighbours = 0;
        char *at = field.cursor;
        for (size_t step = 0; step < PLACES; step++) {
            size_t place = (size_t)(at - field.memory) / stride;
            assert_false(seen[place]);
            seen[place] = true;
            at = chase_pointers(at, 1);
            neighbours += (size_t)(at - field.memory) / stride == place + 1;
        }
        assert_ptr_equal(at, field.cursor);
        assert_in_range(neighbours, 0, PLACES / 100);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_count_must_lie_in_its_range),
        cmocka_unit_test(a_multiplexed_count_is_scaled_and_fails_only_on_enough_evidence),
        cmocka_unit_test(the_daemon_may_count_more_but_not_less),
        cmocka_unit_test(warm_misses_are_excused_only_when_the_clock_agrees),
        cmocka_unit_test(a_wrong_charge_fails_unless_the_daemon_said_that_it_missed_some),
        cmocka_unit_test(every_cold_range_would_catch_a_counter_stuck_at_zero),
        cmocka_unit_test(a_chase_is_one_cycle_through_every_place_in_no_order),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
