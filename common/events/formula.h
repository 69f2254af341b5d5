#pragma once

#include "common/base/error.h"
#include "common/base/string-list.h"

enum {
    FORMULA_MAX_DEPTH = 32,
    FORMULA_MAX_INPUTS = 16,
    FORMULA_MAX_STEPS = 256,
};

typedef enum FormulaOperation {
    FORMULA_NUMBER,
    FORMULA_INPUT,
    FORMULA_ADD,
    FORMULA_SUBTRACT,
    FORMULA_MULTIPLY,
    FORMULA_DIVIDE,
    FORMULA_MIN,
    FORMULA_MAX,
} FormulaOperation;

typedef struct FormulaStep {
    FormulaOperation operation;
    double number;
    size_t input;
} FormulaStep;

typedef struct Formula {
    const char *text;
    StringList inputs;       /* Event names, in the order in which the text first has them. */
    LIST(FormulaStep) steps; /* Postfix. */
} Formula;

int formula_parse(Arena *arena, const char *text, Formula *ret, Error *error);

/* `inputs` are rates per second. NAN, in or out, is "no value"; division by zero gives it. */
double formula_evaluate(const Formula *formula, const double *inputs);
/* One operation on two operands, by the same rules. */
double formula_apply(FormulaOperation operation, double left, double right);
/* Whether it stays the same when all its inputs are scaled alike, as instructions / cycles does. */
bool formula_is_ratio(const Formula *formula);
