#pragma once

/* What writing and reading a block agree on. All of it is part of the format: see docs/history.md. */

#include <float.h>
#include <math.h>

#include "daemon/store/store.h"

/* Numbers of one sort are kept together, as they compress better so. */
typedef enum Plane {
    PLANE_HEAD,
    PLANE_VALUES,
    PLANE_PEAKS,
    PLANE_STATES,
    PLANE_CARRIES, /* The bytes after the first of each value and peak. The first is mostly noise, and these are not. */
    PLANE_COUNT,
} Plane;

enum {
    FLOAT_FRACTION_BITS = 23,
    SECONDS_BITS = 14,
    GAP_CODE_BITS = 4,
    MAX_BLOCK_ROWS = 4096,
    MAX_BLOCK_TARGETS = 1 << 17,
};

/* A file has the indices. */
static const Gap GAP_CODES[] = {GAP_NONE,   GAP_ABSENT, GAP_OFFLINE, GAP_SUSPENDED, GAP_DROPPED, GAP_OVERHEAD,
                                GAP_PAUSED, GAP_DOWN,   GAP_STARVED, GAP_INVALID,   GAP_FAILED};

_Static_assert(ELEMENTS(GAP_CODES) == GAP_COUNT - 1, "each reason but `pending` needs a code");
_Static_assert(SCOPE_CPU == 0 && SCOPE_UNCORE == 1 && SCOPE_CGROUP == 2, "files have these numbers");
_Static_assert(TARGET_KIND_CGROUP == 0 && TARGET_KIND_PROCESS == 1, "files have these numbers");

/* A float, rounded to this many bits of fraction, as an integer. Floats that are close have codes that are close. */
static inline int64_t float_to_code(float value, int bits) {
    const int dropped = FLOAT_FRACTION_BITS - bits;
    float size = isfinite(value) ? MIN(fabsf(value), FLT_MAX / 2) : NAN;
    uint32_t pattern;
    memcpy(&pattern, &size, sizeof(pattern));
    int64_t code = ((int64_t)(pattern & INT32_MAX) + (1 << dropped) / 2) >> dropped;
    return value < 0 ? -code : code;
}

/* NAN for what is no finite float. */
static inline float code_to_float(int64_t code, int bits) {
    if (code <= -(INT64_C(0xff) << bits) || code >= INT64_C(0xff) << bits)
        return NAN;
    uint32_t pattern = (uint32_t)llabs(code) << (FLOAT_FRACTION_BITS - bits);
    float size;
    memcpy(&size, &pattern, sizeof(size));
    return code < 0 ? -size : size;
}
