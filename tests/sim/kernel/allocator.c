/* Stands between the whole process, libraries included, and its allocator, to count and to fail allocations. */

#include <errno.h>
#include <malloc.h>
#include <stdlib.h>
#include <string.h>

#include "common/base/arena.h"
#include "tests/sim/kernel/faults.h"
#include "tests/sim/kernel/heap.h"

/* The dynamic linker allocates before AddressSanitizer has its shadow memory. */
#define EARLY __attribute__((no_sanitize("address", "undefined")))

#ifdef __SANITIZE_ADDRESS__
#define REAL(name) __asm__("__interceptor_" #name)
#else
#define REAL(name) __asm__("__libc_" #name)
#endif

#ifdef __SANITIZE_ADDRESS__
/* LeakSanitizer spares the dynamic linker's blocks by their caller, and with us in between it cannot tell. */
const char *leak_suppressions(void) __asm__("__lsan_default_suppressions");
const char *leak_suppressions(void) {
    return "leak:ld-linux";
}

const char *leak_options(void) __asm__("__lsan_default_options");
EARLY const char *leak_options(void) {
    return "print_suppressions=0";
}
#endif

void *real_malloc(size_t size) REAL(malloc);
void *real_calloc(size_t count, size_t size) REAL(calloc);
void *real_realloc(void *memory, size_t size) REAL(realloc);
void *real_memalign(size_t alignment, size_t size) REAL(memalign);
void real_free(void *memory) REAL(free);

/* So that each string's allocation can fail. */
bool arena_packs_text(void) {
    return false;
}

EARLY static bool refused(void) {
    if (simulator_at_work)
        return false;
    heap_use.allocations++;
    if (!fault_strikes(FAULT_ALLOCATION))
        return false;
    errno = ENOMEM;
    return true;
}

EARLY static void *count(void *memory, int sign) {
    if (memory && !simulator_at_work) {
        heap_use.blocks += sign;
        heap_use.bytes += sign * (int64_t)malloc_usable_size(memory);
    }
    return memory;
}

/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): glibc's names are reserved ones. */
EARLY void *malloc(size_t size) {
    return refused() ? NULL : count(real_malloc(size), 1);
}

EARLY void *calloc(size_t items, size_t size) {
    return refused() ? NULL : count(real_calloc(items, size), 1);
}

EARLY void *realloc(void *memory, size_t size) {
    return refused() ? NULL : count(real_realloc(count(memory, -1), size), 1);
}

EARLY void free(void *memory) {
    real_free(count(memory, -1));
}

EARLY void *aligned_alloc(size_t alignment, size_t size) {
    return refused() ? NULL : count(real_memalign(alignment, size), 1);
}

EARLY int posix_memalign(void **ret, size_t alignment, size_t size) {
    *ret = aligned_alloc(alignment, size);
    return *ret ? 0 : ENOMEM;
}

/* AddressSanitizer's own versions of the rest would go past malloc() above. */
EARLY void *reallocarray(void *memory, size_t items, size_t size) {
    size_t total = 0;
    if (!__builtin_mul_overflow(items, size, &total))
        return realloc(memory, total);
    errno = ENOMEM;
    return NULL;
}

EARLY char *strndup(const char *text, size_t size) {
    size_t length = strnlen(text, size);
    char *copy = calloc(1, length + 1);
    return copy ? memcpy(copy, text, length) : NULL;
}

EARLY char *strdup(const char *text) {
    return strndup(text, strlen(text));
}
/* NOLINTEND(readability-inconsistent-declaration-parameter-name) */
