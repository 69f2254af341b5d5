#include "common/events/formula.h"

#include <assert.h>
#include <ctype.h>
#include <math.h>

#include "common/base/text.h"

typedef struct Parser {
    Arena *arena;
    const char *at;
    int depth;
    Formula formula;
    Error *error;
} Parser;

static int parse_sum(Parser *parser);

static char peek(Parser *parser) {
    parser->at += strspn(parser->at, " \t");
    return *parser->at;
}

static int unexpected(Parser *parser, const char *expected) {
    if (!peek(parser))
        return error_set(parser->error, EINVAL, "expected %s at the end of the formula", expected);
    return error_set(parser->error, EINVAL, "expected %s before '%.40s'", expected, parser->at);
}

static int expect(Parser *parser, char mark) {
    if (peek(parser) != mark)
        return unexpected(parser, (char[]){'\'', mark, '\'', '\0'});
    parser->at++;
    return 0;
}

static int emit(Parser *parser, FormulaStep step) {
    if (parser->formula.steps.count == FORMULA_MAX_STEPS)
        return error_set(parser->error, E2BIG, "the formula has more than the limit of %d terms and operators",
                         FORMULA_MAX_STEPS);
    return LIST_APPEND(parser->arena, parser->formula.steps, step) ? 0 : error_no_memory(parser->error);
}

static int emit_input(Parser *parser, const char *start, size_t length) {
    StringList *inputs = &parser->formula.inputs;
    const char *name = arena_strndup(parser->arena, start, length);
    if (!name)
        return error_no_memory(parser->error);

    size_t index = 0;
    while (index < inputs->count && !text_equal(inputs->items[index], name))
        index++;
    if (index == FORMULA_MAX_INPUTS)
        return error_set(parser->error, E2BIG, "the formula has more than the limit of %d events", FORMULA_MAX_INPUTS);
    if (index == inputs->count && !LIST_APPEND(parser->arena, *inputs, name))
        return error_no_memory(parser->error);
    return emit(parser, (FormulaStep){.operation = FORMULA_INPUT, .input = index});
}

static int parse_quoted_name(Parser *parser) {
    const char *start = parser->at + 1, *end = strchr(start, *parser->at);
    if (!end || end == start)
        return error_set(parser->error, EINVAL, "a quoted name is empty or has no closing quote");
    parser->at = end + 1;
    return emit_input(parser, start, (size_t)(end - start));
}

static bool is_name_character(char c) {
    return isalnum((unsigned char)c) || c == '_' || c == '.' || c == ':';
}

static int parse_call(Parser *parser, const char *name, size_t length) {
    bool is_min = length == 3 && strncasecmp(name, "min", 3) == 0;
    if (!is_min && !(length == 3 && strncasecmp(name, "max", 3) == 0))
        return error_set(parser->error, EINVAL, "unknown function '%.*s': there are min and max", (int)length, name);
    for (const char *mark = "(,"; *mark; mark++) {
        int r = expect(parser, *mark);
        if (r >= 0)
            r = parse_sum(parser);
        if (r < 0)
            return r;
    }
    int r = expect(parser, ')');
    return r < 0 ? r : emit(parser, (FormulaStep){.operation = is_min ? FORMULA_MIN : FORMULA_MAX});
}

/* A '-' between two name characters is part of the name, so subtraction needs a space. */
static int parse_name(Parser *parser) {
    const char *start = parser->at;
    while (is_name_character(*parser->at) || (*parser->at == '-' && is_name_character(parser->at[1])))
        parser->at++;
    size_t length = (size_t)(parser->at - start);
    return peek(parser) == '(' ? parse_call(parser, start, length) : emit_input(parser, start, length);
}

static int parse_number(Parser *parser) {
    char *end;
    double number = strtod(parser->at, &end);
    if (end == parser->at || !isfinite(number))
        return unexpected(parser, "a number of ordinary size");
    parser->at = end;
    return emit(parser, (FormulaStep){.operation = FORMULA_NUMBER, .number = number});
}

static int parse_operand(Parser *parser);

static int parse_nested(Parser *parser) {
    char mark = peek(parser);
    if (mark != '(' && mark != '-')
        return parse_name(parser);
    parser->at++;
    if (mark == '(') {
        int r = parse_sum(parser);
        return r < 0 ? r : expect(parser, ')');
    }
    int r = emit(parser, (FormulaStep){.operation = FORMULA_NUMBER});
    if (r >= 0)
        r = parse_operand(parser);
    return r < 0 ? r : emit(parser, (FormulaStep){.operation = FORMULA_SUBTRACT});
}

static int parse_operand(Parser *parser) {
    char first = peek(parser);
    if (isdigit((unsigned char)first) || first == '.')
        return parse_number(parser);
    if (first == '"' || first == '\'')
        return parse_quoted_name(parser);
    if (first != '(' && first != '-' && first != '_' && !isalpha((unsigned char)first))
        return unexpected(parser, "an event or a number");

    if (parser->depth++ > FORMULA_MAX_DEPTH)
        return error_set(parser->error, E2BIG, "the formula nests deeper than the limit of %d", FORMULA_MAX_DEPTH);
    int r = parse_nested(parser);
    parser->depth--;
    return r;
}

/* Operands joined by marks[0], which is `first_operation`, or marks[1], the operation after it. */
static int parse_chain(Parser *parser, int (*parse_part)(Parser *), const char marks[2],
                       FormulaOperation first_operation) {
    int r = parse_part(parser);
    while (r >= 0 && (peek(parser) == marks[0] || peek(parser) == marks[1])) {
        FormulaOperation operation = *parser->at++ == marks[0] ? first_operation : first_operation + 1;
        r = parse_part(parser);
        if (r >= 0)
            r = emit(parser, (FormulaStep){.operation = operation});
    }
    return r;
}

static int parse_product(Parser *parser) {
    return parse_chain(parser, parse_operand, "*/", FORMULA_MULTIPLY);
}

static int parse_sum(Parser *parser) {
    return parse_chain(parser, parse_product, "+-", FORMULA_ADD);
}

int formula_parse(Arena *arena, const char *text, Formula *ret, Error *error) {
    Parser parser = {.arena = arena, .at = text, .formula.text = arena_strdup(arena, text), .error = error};
    if (!parser.formula.text)
        return error_no_memory(error);
    int r = parse_sum(&parser);
    if (r < 0)
        return r;
    if (peek(&parser))
        return unexpected(&parser, "an operator");
    if (parser.formula.inputs.count == 0)
        return error_set(error, EINVAL, "the formula names no event");
    *ret = parser.formula;
    return 0;
}

static double compute(FormulaOperation operation, double left, double right) {
    switch (operation) {
    case FORMULA_ADD:
        return left + right;
    case FORMULA_SUBTRACT:
        return left - right;
    case FORMULA_MULTIPLY:
        return left * right;
    case FORMULA_DIVIDE:
        return right == 0 ? NAN : left / right;
    case FORMULA_MIN:
        return fmin(left, right);
    default:
        assert(operation == FORMULA_MAX);
        return fmax(left, right);
    }
}

double formula_apply(FormulaOperation operation, double left, double right) {
    double result = isnan(left) || isnan(right) ? NAN : compute(operation, left, right);
    return isfinite(result) ? result : NAN;
}

double formula_evaluate(const Formula *formula, const double *inputs) {
    double stack[FORMULA_MAX_STEPS];
    size_t height = 0;
    LIST_EACH(step, formula->steps) {
        if (step.operation == FORMULA_NUMBER || step.operation == FORMULA_INPUT) {
            stack[height++] = step.operation == FORMULA_NUMBER ? step.number : inputs[step.input];
        } else {
            assert(height >= 2);
            height--;
            stack[height - 1] = formula_apply(step.operation, stack[height - 1], stack[height]);
        }
    }
    assert(height == 1);
    return stack[0];
}

bool formula_is_ratio(const Formula *formula) {
    double inputs[FORMULA_MAX_INPUTS] = {0}, doubled[FORMULA_MAX_INPUTS] = {0};
    /* Any values do that have no simple relation, and are as large as real rates. Doubling rounds nothing. */
    for (size_t i = 0; i < formula->inputs.count; i++) {
        inputs[i] = 1e9 / sqrt(2 + 3 * (double)i);
        doubled[i] = 2 * inputs[i];
    }
    return formula->inputs.count > 1 && formula_evaluate(formula, inputs) == formula_evaluate(formula, doubled);
}
