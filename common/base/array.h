#pragma once

#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

/* Grows an allocated array from `from` to `to` items, the new ones zero. Evaluates to false when memory runs out, and
 * then leaves it as it was. */
#define ARRAY_GROW(array, from, to) \
    ({ \
        size_t from_ = (from), to_ = (to); \
        __typeof__(array) grown_ = to_ > from_ ? reallocarray(array, to_, sizeof(*(array))) : NULL; \
        if (grown_) { \
            memset(grown_ + from_, 0, (to_ - from_) * sizeof(*(array))); \
            (array) = grown_; \
        } \
        grown_ || to_ <= from_; \
    })
