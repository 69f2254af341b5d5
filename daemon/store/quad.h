#pragma once

/* Four floats or integers at once. The compiler maps them to the vectors that every 64-bit CPU has. A comparison gives
 * a mask of all ones or zeros for each. Multiply rather than shift: GCC 12's analyser misreads a vector's width. */

#include <stdint.h>

typedef float Floats __attribute__((vector_size(16)));
typedef int32_t Ints __attribute__((vector_size(16)));
typedef uint32_t Bits __attribute__((vector_size(16)));

enum {
    QUAD = 4
};

#define QUAD_OF(type, items, field) ((type){(items)[0].field, (items)[1].field, (items)[2].field, (items)[3].field})

static inline Ints ints_choose(Ints mask, Ints if_set, Ints otherwise) {
    return (if_set & mask) | (otherwise & ~mask);
}

static inline Floats floats_choose(Ints mask, Floats if_set, Floats otherwise) {
    return (Floats)ints_choose(mask, (Ints)if_set, (Ints)otherwise);
}
