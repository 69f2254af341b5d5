#include "common/base/arena.h"

#include <stdarg.h>
#include <stddef.h>
#include <string.h>

/* One allocation each, so that sanitizers see every object's bounds. */
typedef struct ArenaBlock {
    struct ArenaBlock *older;
    _Alignas(max_align_t) char bytes[];
} ArenaBlock;

void *arena_alloc(Arena *arena, size_t count, size_t size) {
    size_t total;
    if (__builtin_mul_overflow(count, size, &total) || __builtin_add_overflow(total, sizeof(ArenaBlock), &total))
        return NULL;
    ArenaBlock *block = calloc(1, total);
    if (!block)
        return NULL;
    block->older = arena->newest;
    arena->newest = block;
    return block->bytes;
}

char *arena_strndup(Arena *arena, const char *text, size_t length) {
    char *copy = arena_alloc(arena, length + 1, 1);
    return copy ? memcpy(copy, text, length) : NULL;
}

char *arena_strdup(Arena *arena, const char *text) {
    return arena_strndup(arena, text, strlen(text));
}

char *arena_printf(Arena *arena, const char *format, ...) {
    char *text;
    va_list arguments;
    va_start(arguments, format);
    int length = vasprintf(&text, format, arguments);
    va_end(arguments);
    if (length < 0)
        return NULL;
    char *copy = arena_strdup(arena, text);
    free(text);
    return copy;
}

void arena_done(Arena *arena) {
    while (arena->newest) {
        ArenaBlock *block = arena->newest;
        arena->newest = block->older;
        free(block);
    }
}

void *arena_grow_list(Arena *arena, void *items, size_t count, size_t item_size) {
    /* The capacity is the next power of two, so it need not be stored. */
    if (count & (count - 1))
        return items;
    void *grown = arena_alloc(arena, MAX(count * 2, 1), item_size);
    return grown && count > 0 ? memcpy(grown, items, count * item_size) : grown;
}
