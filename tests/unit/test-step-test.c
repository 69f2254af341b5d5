#include "daemon/incidents/habit.h"
#include "daemon/incidents/step-test.h"
#include "tests/findings/dice.h"
#include "tests/unit/refusal.h"

enum {
    COUNT = 100,
    FIRST = COUNT - STEP_SIDE,
};

static double blocks[COUNT];

static void fill(uint64_t seed, double noise) {
    Dice dice = {seed};
    for (size_t i = 0; i < COUNT; i++)
        blocks[i] = 100 + noise * dice_normal(&dice);
}

static void scale(size_t first, size_t end, double factor) {
    for (size_t i = first; i < end; i++)
        blocks[i] *= factor;
}

static bool has_step(void) {
    return step_find(blocks, COUNT, 1.3, &(Step){0});
}

static void a_rise_or_a_fall_is_placed_to_the_block(UNUSED void **state) {
    for (uint64_t seed = 0; seed < 200; seed++) {
        double factor = seed % 2 ? 1.7 : 0.5;
        size_t first = FIRST - seed % STEP_SIDE;
        Step step;
        fill(seed, 3);
        scale(first, COUNT, factor);
        assert_true(step_find(blocks, COUNT, 1.3, &step));
        assert_int_equal(step.first, first);
        assert_true(fabs(step.after / step.before / factor - 1) < 0.1);
    }
}

static void it_must_have_lasted_and_be_large_enough(UNUSED void **state) {
    fill(1, 0);
    scale(FIRST + 1, COUNT, 5);
    assert_false(has_step());
    fill(1, 0);
    scale(FIRST, COUNT, 1.25);
    assert_false(has_step());
}

static void noise_alone_is_no_step(UNUSED void **state) {
    for (uint64_t seed = 0; seed < 5000; seed++) {
        fill(seed, 25);
        assert_false(has_step());
    }
}

static void a_burst_is_no_step_and_hides_none(UNUSED void **state) {
    fill(2, 3);
    scale(FIRST, FIRST + 2, 1000);
    assert_false(has_step());
    fill(2, 3);
    scale(40, 42, 1000);
    scale(FIRST, COUNT, 2);
    assert_true(has_step());
}

static void the_edge_of_a_periodic_load_is_no_step_but_a_far_larger_jump_is(UNUSED void **state) {
    fill(3, 1);
    for (size_t first = FIRST; first > 30; first -= 30)
        scale(first, MIN(first + 15, COUNT), 1.5);
    assert_false(has_step());
    scale(FIRST, COUNT, 3);
    assert_true(has_step());
}

static void a_change_across_a_gap_has_no_time(UNUSED void **state) {
    fill(4, 1);
    scale(FIRST, COUNT, 2);
    blocks[20] = NAN;
    assert_true(has_step());
    blocks[FIRST - 1] = NAN;
    assert_false(has_step());
}

static void what_most_windows_have_is_the_usual_peak(UNUSED void **state) {
    Habit rare = {0}, frequent = {0};
    for (int second = 0; second < 300; second++) {
        assert_int_equal(habit_knows_peak(&rare), second >= HABIT_LEARNING_SECONDS);
        habit_learn_peak(&rare, second % 60 == 10 ? 1000 : 10, 1);
        habit_learn_peak(&frequent, second % 10 == 9 ? 1000 : 10, 1);
        assert_true(rare.usual_peak <= 10);
    }
    assert_true(rare.usual_peak == 10 && frequent.usual_peak == 1000);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_rise_or_a_fall_is_placed_to_the_block),
        cmocka_unit_test(it_must_have_lasted_and_be_large_enough),
        cmocka_unit_test(noise_alone_is_no_step),
        cmocka_unit_test(a_burst_is_no_step_and_hides_none),
        cmocka_unit_test(the_edge_of_a_periodic_load_is_no_step_but_a_far_larger_jump_is),
        cmocka_unit_test(a_change_across_a_gap_has_no_time),
        cmocka_unit_test(what_most_windows_have_is_the_usual_peak),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
