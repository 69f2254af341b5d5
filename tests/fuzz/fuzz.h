#pragma once

/* What every target has. Each runs on the simulated machine that machine.py describes. */

#include <string.h>

#include "common/base/error.h"
#include "common/base/text.h"
#include "tests/sim/kernel/require.h"

/* NOLINTBEGIN(readability-identifier-naming): libFuzzer's names. */
int LLVMFuzzerInitialize(int *argc, char ***argv);
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);
/* NOLINTEND(readability-identifier-naming) */

/* The input up to its first NUL, in a block of just that size so that the sanitizer sees a read past it. */
static inline char *input_as_text(const uint8_t *data, size_t size) {
    char *text = strndup((const char *)data, size);
    REQUIRE(text, "out of memory");
    return text;
}

static inline void check_refusal(const Error *error) {
    REQUIRE(error->message[0], "a refusal that does not say why");
}
