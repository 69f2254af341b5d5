#pragma once

#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/param.h>
#include <unistd.h>

#define ELEMENTS(array) (sizeof(array) / sizeof((array)[0]))
#define PRINTF_LIKE(format_index, first_argument) __attribute__((format(printf, format_index, first_argument)))
#define UNUSED __attribute__((unused))

#define NS_PER_US UINT64_C(1000)
#define NS_PER_MS UINT64_C(1000000)
#define NS_PER_SECOND UINT64_C(1000000000)
#define NS_PER_MINUTE (60 * NS_PER_SECOND)
#define NS_PER_HOUR (60 * NS_PER_MINUTE)

/* CLEANUP(f) on a variable calls f(variable) at the end of its scope, once DEFINE_CLEANUP(type, f) was seen. */
#define CLEANUP(destructor) __attribute__((cleanup(destructor##_cleanup)))
#define DEFINE_CLEANUP(type, destructor) \
    static inline void destructor##_cleanup(__typeof__(type) *variable) { \
        if (*variable) \
            destructor(*variable); \
    } \
    struct swallow_semicolon

static inline void free_cleanup(void *variable) {
    free(*(void **)variable);
}

static inline void close_cleanup(const int *fd) {
    if (*fd >= 0)
        close(*fd);
}

DEFINE_CLEANUP(FILE *, fclose);

/* Move ownership out of a variable. */
#define TAKE(pointer) \
    ({ \
        __typeof__(pointer) taken_ = (pointer); \
        (pointer) = NULL; \
        taken_; \
    })

static inline int take_fd(int *fd) {
    int taken = *fd;
    *fd = -1;
    return taken;
}

/* Compiles a file, named from the source root, into the NUL-terminated string `symbol`. */
#define EMBED_TEXT(symbol, path) \
    __asm__(".pushsection .rodata\n" #symbol ":\n.incbin \"" path "\"\n.byte 0\n.popsection"); \
    extern const char symbol[] __attribute__((visibility("hidden")))
