#pragma once

#include "common/base/macros.h"

/* Ends the run on a mistake in a test's commands, or on a call that would be a bug against the real kernel too. */
#define REQUIRE(condition, ...) \
    do { \
        if (!(condition)) { \
            fprintf(stderr, "simulator: " __VA_ARGS__); \
            fputc('\n', stderr); \
            abort(); \
        } \
    } while (0)
