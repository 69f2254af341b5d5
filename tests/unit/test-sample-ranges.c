/* The ranges of a ratio, which are worked out four lanes at a time, against the formula itself. */

#include "daemon/store/ranges.h"
#include "daemon/store/series.h"
#include "tests/unit/numeric.h"

enum {
    LANES = 7,
    ROWS = 37,
    INPUTS = 2,
    NEVER_MEASURED = 3,
};

static Sample *row_of(const Series *series, uint64_t row) {
    return ring_kept_row(&series->machine.rows[TIER_SAMPLES], row);
}

/* With gaps and zeros among them. */
static void fill_at_random(Series *series, uint64_t seed) {
    assert_int_equal(machine_counts_resize(&series->machine, LANES, (size_t[TIER_COUNT]){ROWS, 1, 1}), 0);
    for (size_t row = 0; row < ROWS; row++) {
        Sample *samples = ring_push(&series->machine.rows[TIER_SAMPLES]);
        for (size_t cell = 1; cell <= LANES; cell++) {
            uint64_t kind = cell == NEVER_MEASURED ? 0 : random_below(&seed, 8);
            double rate = kind == 1 ? 0 : (double)random_below(&seed, 4000000000);
            samples[cell] = kind == 0 ? sample_gap(GAP_OFFLINE) : sample_make(rate, 0.1, 1, GAP_NONE);
        }
    }
}

static void add_row_plainly(Range *ranges, const Formula *formula, const Series *inputs, uint64_t row) {
    const Sample *a = row_of(&inputs[0], row), *b = row_of(&inputs[1], row);
    double sums[INPUTS] = {0};
    for (size_t cell = 1; cell <= LANES; cell++) {
        if (sample_seconds(a[cell]) == 0 || sample_seconds(b[cell]) == 0)
            continue;
        double value = formula_evaluate(formula, (double[]){a[cell].rate, b[cell].rate});
        range_add(&ranges[cell], value, value);
        sums[0] += a[cell].rate;
        sums[1] += b[cell].rate;
    }
    range_add(&ranges[0], formula_evaluate(formula, sums), formula_evaluate(formula, sums));
}

static void each_lane_and_the_machine_get_the_formulas_own_low_and_high(UNUSED void **state) {
    static const char *const texts[] = {"a / b", "1000 * a / (a + b)", "(a - b) / b", "min(a / b, 2)", "max(1, a / b)"};
    Series inputs[INPUTS] = {0};
    for (size_t i = 0; i < INPUTS; i++)
        fill_at_random(&inputs[i], i);
    for (size_t i = 0; i < ELEMENTS(texts); i++) {
        CLEANUP(arena_done) Arena arena = {0};
        Formula formula;
        Error error;
        assert_int_equal(formula_parse(&arena, texts[i], &formula, &error), 0);
        /* Alone, a row that divides by zero must give no range. */
        for (size_t count = 1; count <= ROWS; count += ROWS - 1) {
            for (uint64_t first = 0; first + count <= ROWS; first++) {
                Range ranges[1 + LANES] = {0}, expected[1 + LANES] = {0};
                ranges_add_samples(ranges, LANES, &formula, (const Series *[]){&inputs[0], &inputs[1]},
                                   (RowRun){TIER_SAMPLES, first, count});
                for (uint64_t row = first; row < first + count; row++)
                    add_row_plainly(expected, &formula, inputs, row);
                for (size_t cell = 0; cell <= LANES; cell++) {
                    assert_int_equal(ranges[cell].is_known, expected[cell].is_known);
                    assert_near(ranges[cell].low, expected[cell].low, 1e-5);
                    assert_near(ranges[cell].high, expected[cell].high, 1e-5);
                }
            }
        }
    }
    for (size_t i = 0; i < INPUTS; i++)
        machine_counts_done(&inputs[i].machine);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(each_lane_and_the_machine_get_the_formulas_own_low_and_high)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
