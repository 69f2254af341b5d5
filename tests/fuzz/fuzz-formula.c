#include <math.h>

#include "common/events/formula.h"
#include "tests/fuzz/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    static const double rates[] = {0, 1, 2.4e9, 1e300};
    CLEANUP(free) char *text = input_as_text(data, size);
    CLEANUP(arena_done) Arena arena = {0};
    Formula formula;
    Error error = {""};
    if (formula_parse(&arena, text, &formula, &error) < 0) {
        check_refusal(&error);
        return 0;
    }

    double inputs[FORMULA_MAX_INPUTS];
    REQUIRE(formula.inputs.count > 0 && formula.inputs.count <= FORMULA_MAX_INPUTS, "%zu inputs", formula.inputs.count);
    for (size_t round = 0; round < ELEMENTS(rates); round++) {
        for (size_t i = 0; i < formula.inputs.count; i++)
            inputs[i] = rates[(round + i) % ELEMENTS(rates)];
        REQUIRE(!isinf(formula_evaluate(&formula, inputs)), "an infinite value");
    }
    inputs[size % formula.inputs.count] = NAN;
    REQUIRE(isnan(formula_evaluate(&formula, inputs)), "a value although an input has none");
    return 0;
}
