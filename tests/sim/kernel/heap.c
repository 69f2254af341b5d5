#include "tests/sim/kernel/heap.h"

#include <string.h>

#include "tests/sim/kernel/require.h"

HeapUse heap_use;
/* Set until the machine is built, which leaves out what the libraries' constructors allocate. */
volatile bool simulator_at_work = true;

void *own_alloc(size_t size) {
    bool was_at_work = simulator_at_work;
    simulator_at_work = true;
    void *memory = calloc(1, size);
    simulator_at_work = was_at_work;
    REQUIRE(memory, "out of memory");
    return memory;
}

void own_free(void *memory) {
    bool was_at_work = simulator_at_work;
    simulator_at_work = true;
    free(memory);
    simulator_at_work = was_at_work;
}

char *own_strndup(const char *text, size_t length) {
    return memcpy(own_alloc(length + 1), text, length);
}
