#pragma once

/* cmocka, with a relative comparison and seeded random numbers. */

#include <math.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "common/base/macros.h"

#define assert_near(actual, expected, tolerance) \
    do { \
        double actual_ = (double)(actual), expected_ = (double)(expected); \
        if (!(fabs(actual_ - expected_) <= (tolerance)*fabs(expected_))) \
            fail_msg("%s is %.12g, not %.12g", #actual, actual_, expected_); \
    } while (0)

/* From 0 to bound - 1. */
static inline uint64_t random_below(uint64_t *state, uint64_t bound) {
    *state = *state * UINT64_C(6364136223846793005) + UINT64_C(1442695040888963407);
    return (uint64_t)((unsigned __int128)*state * bound >> 64);
}
