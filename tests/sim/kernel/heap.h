#pragma once

/* Keeps the program's memory apart from the simulator's. */

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef struct HeapUse {
    uint64_t allocations;
    int64_t blocks;
    int64_t bytes;
} HeapUse;

extern HeapUse heap_use;

/* While this is set, memory is not counted and no call is made to fail. It is volatile because the compiler takes it
 * that malloc() reads no variable of ours. */
extern volatile bool simulator_at_work;

/* Zeroed memory of the simulator's own. It never fails. */
void *own_alloc(size_t size);
void own_free(void *memory);
char *own_strndup(const char *text, size_t length);
