/* The ranges of a ratio over rows of samples. This evaluates it for every sample of every lane, so it takes four lanes
 * at a time. */

#include <assert.h>

#include "daemon/store/ranges.h"
#include "daemon/store/series.h"

enum {
    BATCH_ROWS = 16
};

/* Rows that all inputs have. */
typedef struct Batch {
    const Formula *formula;
    size_t count;
    const Sample *rows[BATCH_ROWS][FORMULA_MAX_INPUTS];
    Floats sums[BATCH_ROWS][FORMULA_MAX_INPUTS]; /* Of the lanes in which all inputs were measured. */
} Batch;

/* As formula_apply(). */
static inline Floats apply_to_quads(FormulaOperation operation, Floats left, Floats right) {
    Floats result;
    if (operation == FORMULA_DIVIDE)
        result = left / right;
    else if (operation == FORMULA_MULTIPLY)
        result = left * right;
    else if (operation == FORMULA_ADD)
        result = left + right;
    else if (operation == FORMULA_SUBTRACT)
        result = left - right;
    else
        result =
            floats_choose(operation == FORMULA_MIN ? left < right : left > right, left, right) + left * 0 + right * 0;
    /* Zero times an infinity or a NAN is a NAN, and adds nothing otherwise. */
    return result + result * 0;
}

/* As formula_evaluate(). */
static inline Floats evaluate_quads(const Formula *formula, const Floats *inputs) {
    Floats stack[FORMULA_MAX_STEPS], top = {0};
    size_t height = 0;
    for (const FormulaStep *step = formula->steps.items; step < formula->steps.items + formula->steps.count; step++) {
        if (step->operation == FORMULA_NUMBER || step->operation == FORMULA_INPUT) {
            stack[height++] = top;
            top = step->operation == FORMULA_INPUT ? inputs[step->input] : (Floats){0} + (float)step->number;
        } else {
            assert(height >= 2);
            top = apply_to_quads(step->operation, stack[--height], top);
        }
    }
    return top;
}

/* NAN for a lane that lacks an input. */
__attribute__((always_inline)) static inline Floats evaluate_cells(Batch *batch, size_t row, size_t first,
                                                                   size_t width) {
    const size_t inputs = batch->formula->inputs.count;
    Floats rates[FORMULA_MAX_INPUTS];
    Ints is_missing = {0};
    for (size_t i = 0; i < inputs; i++) {
        Sample samples[QUAD] = {0};
        memcpy(samples, batch->rows[row][i] + first, width * sizeof(Sample));
        rates[i] = QUAD_OF(Floats, samples, rate);
        is_missing |= (Ints)(QUAD_OF(Bits, samples, packed) & SAMPLE_SECONDS_MASK) == 0;
    }
    for (size_t i = 0; i < inputs; i++)
        batch->sums[row][i] += floats_choose(is_missing, (Floats){0}, rates[i]);
    return floats_choose(is_missing, (Floats){0} + NAN, evaluate_quads(batch->formula, rates));
}

/* A NAN is neither lower nor higher, and so adds nothing. */
__attribute__((always_inline)) static inline void add_columns(Range *ranges, Batch *batch, size_t first, size_t width) {
    Floats low = (Floats){0} + INFINITY, high = -low;
    for (size_t row = 0; row < batch->count; row++) {
        Floats values = evaluate_cells(batch, row, first, width);
        low = floats_choose(values < low, values, low);
        high = floats_choose(values > high, values, high);
    }
    for (size_t i = 0; i < width; i++)
        if (low[i] <= high[i])
            range_add(&ranges[first + i], low[i], high[i]);
}

static void add_batch(Range *ranges, size_t lane_count, Batch *batch) {
    memset(batch->sums, 0, batch->count * sizeof(batch->sums[0]));
    size_t cell = 1;
    for (; cell + QUAD <= row_width(lane_count); cell += QUAD)
        add_columns(ranges, batch, cell, QUAD);
    for (; cell < row_width(lane_count); cell++)
        add_columns(ranges, batch, cell, 1);

    for (size_t row = 0; row < batch->count; row++) {
        double sums[FORMULA_MAX_INPUTS];
        for (size_t i = 0; i < batch->formula->inputs.count; i++) {
            const Floats parts = batch->sums[row][i];
            sums[i] = (double)parts[0] + parts[1] + parts[2] + parts[3];
        }
        double value = formula_evaluate(batch->formula, sums);
        range_add(&ranges[0], value, value);
    }
    batch->count = 0;
}

void ranges_add_samples(Range *ranges, size_t lane_count, const Formula *formula, const Series *const *inputs,
                        RowRun run) {
    Batch batch = {.formula = formula};
    for (size_t i = 0; i < formula->inputs.count; i++)
        lane_count = MIN(lane_count, inputs[i]->machine.lane_count);
    for (uint64_t number = run.first; number < run.first + run.count; number++) {
        bool has_all = true;
        for (size_t i = 0; i < formula->inputs.count; i++) {
            batch.rows[batch.count][i] = ring_row(&inputs[i]->machine.rows[TIER_SAMPLES], number);
            has_all &= batch.rows[batch.count][i] != NULL;
        }
        if (has_all && ++batch.count == BATCH_ROWS)
            add_batch(ranges, lane_count, &batch);
    }
    if (batch.count > 0)
        add_batch(ranges, lane_count, &batch);
}
