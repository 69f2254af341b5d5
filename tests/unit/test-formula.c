#include "common/base/buffer.h"
#include "common/events/formula.h"
#include "tests/unit/refusal.h"

static Arena arena;

/* The events take these rates in the order in which the formula first names them. */
static double value_of(const char *text, double first, double second) {
    Formula formula;
    assert_accepted(formula_parse(&arena, text, &formula, &error));
    return formula_evaluate(&formula, (double[FORMULA_MAX_INPUTS]){first, second});
}

static const char *inputs_of(const char *text) {
    Formula formula;
    const char *joined = "";
    assert_accepted(formula_parse(&arena, text, &formula, &error));
    LIST_EACH(input, formula.inputs)
        joined = arena_printf(&arena, "%s[%s]", joined, input);
    return joined;
}

static int parse(const char *text, Error *error) {
    return formula_parse(&arena, text, &(Formula){0}, error);
}

static void operators_bind_as_in_arithmetic(UNUSED void **state) {
    assert_near(value_of("a + b * 2", 1, 3), 7, 0);
    assert_near(value_of("(a + b) * 2", 1, 3), 8, 0);
    assert_near(value_of("a - b - 1", 10, 3), 6, 0);
    assert_near(value_of("a / b / 2", 12, 3), 2, 0);
    assert_near(value_of("-a * -b", 2, 3), 6, 0);
    assert_near(value_of("1e3*a/b", 2, 4), 500, 0);
    assert_near(value_of("max(0, a - b) + MIN(a, .5)", 2, 3), 0.5, 0);
}

static void a_dash_between_name_characters_belongs_to_the_name(UNUSED void **state) {
    assert_string_equal(inputs_of("l3-misses/l3-accesses"), "[l3-misses][l3-accesses]");
    assert_string_equal(inputs_of("branches-branch-misses"), "[branches-branch-misses]");
    assert_string_equal(inputs_of("branches - branch-misses"), "[branches][branch-misses]");
    assert_string_equal(inputs_of("branches -branch-misses"), "[branches][branch-misses]");
    assert_string_equal(inputs_of("branches-(branch-misses)"), "[branches][branch-misses]");
    assert_string_equal(inputs_of("1-cycles"), "[cycles]");
}

static void names_take_modifiers_masks_and_quotes(UNUSED void **state) {
    assert_string_equal(inputs_of("cycles:u / skx::L2_RQSTS:MISS"), "[cycles:u][skx::L2_RQSTS:MISS]");
    assert_string_equal(inputs_of("\"msr/aperf/\" / 'cpu/event=1,umask=2/'"), "[msr/aperf/][cpu/event=1,umask=2/]");
    assert_string_equal(inputs_of("max / b + max"), "[max][b]");
}

static void division_by_zero_and_missing_inputs_give_no_value(UNUSED void **state) {
    assert_true(isnan(value_of("a / b", 1, 0)));
    assert_true(isnan(value_of("a / b", 0, 0)));
    assert_true(isnan(value_of("max(0, a / b)", 1, 0)));
    assert_true(isnan(value_of("min(a, b)", 1, NAN)));
    assert_true(isnan(value_of("a + 0 * b", 1, NAN)));
    assert_true(isnan(value_of("1 / (a * b)", 1e300, 1e300)));
}

static void mistakes_are_named(UNUSED void **state) {
    assert_refused(parse("", &error), "at the end");
    assert_refused(parse("a /", &error), "expected an event or a number at the end");
    assert_refused(parse("a b", &error), "expected an operator before 'b'");
    assert_refused(parse("(a", &error), "expected ')'");
    assert_refused(parse("max(a)", &error), "expected ','");
    assert_refused(parse("sqrt(a)", &error), "unknown function 'sqrt'");
    assert_refused(parse("'a", &error), "closing quote");
    assert_refused(parse("1 + 2", &error), "names no event");
    assert_refused(parse("a * 1e999", &error), "ordinary size");
}

static const char *repeated(const char *format, int count, const char *end) {
    const char *text = "";
    for (int i = 0; i < count; i++)
        text = arena_printf(&arena, "%s%s%d%s", text, format, i, end);
    return text;
}

static void limits_are_refused_by_name(UNUSED void **state) {
    assert_accepted(parse(arena_printf(&arena, "%s1", repeated("e", FORMULA_MAX_INPUTS, " + ")), &error));
    assert_refused(parse(arena_printf(&arena, "%s1", repeated("e", FORMULA_MAX_INPUTS + 1, " + ")), &error),
                   "16 events");
    assert_refused(parse(repeated("", FORMULA_MAX_STEPS, " + "), &error), "256 terms");
    assert_refused(parse(repeated("(", FORMULA_MAX_DEPTH + 2, " + "), &error), "nests deeper");
}

static const double RATES[] = {7, 0, 2.5};

/* Writes a random expression with no more brackets than it needs, and returns its value. `level` is what its place
 * demands: 0 a sum, 1 a product, 2 an operand. */
static double write_expression(uint64_t *seed, int depth, int level, Buffer *text) {
    if (depth == 0 || random_below(seed, 4) == 0) {
        uint64_t which = random_below(seed, ELEMENTS(RATES));
        buffer_printf(text, "event-%d", (int)which);
        return RATES[which];
    }
    int operation = (int)random_below(seed, 4), own_level = operation / 2;
    buffer_puts(text, own_level < level ? "(" : "");
    double left = write_expression(seed, depth - 1, own_level, text);
    buffer_printf(text, " %c ", "+-*/"[operation]);
    double right = write_expression(seed, depth - 1, own_level + 1, text);
    buffer_puts(text, own_level < level ? ")" : "");
    return (double[]){left + right, left - right, left * right, right == 0 ? NAN : left / right}[operation];
}

static void random_expressions_keep_their_value(UNUSED void **state) {
    for (uint64_t round = 0, seed = 1; round < 2000; round++) {
        CLEANUP(buffer_done) Buffer text = {0};
        double expected = write_expression(&seed, 5, 0, &text), rates[FORMULA_MAX_INPUTS];
        Formula formula;
        assert_accepted(formula_parse(&arena, buffer_text(&text), &formula, &error));
        for (size_t i = 0; i < formula.inputs.count; i++)
            rates[i] = RATES[formula.inputs.items[i][strlen("event-")] - '0'];
        double value = formula_evaluate(&formula, rates);
        if (value != expected && !(isnan(value) && isnan(expected)))
            fail_msg("%s is %g, not %g", buffer_text(&text), value, expected);
        arena_done(&arena);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(operators_bind_as_in_arithmetic),
        cmocka_unit_test(a_dash_between_name_characters_belongs_to_the_name),
        cmocka_unit_test(names_take_modifiers_masks_and_quotes),
        cmocka_unit_test(division_by_zero_and_missing_inputs_give_no_value),
        cmocka_unit_test(mistakes_are_named),
        cmocka_unit_test(limits_are_refused_by_name),
        cmocka_unit_test(random_expressions_keep_their_value),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
