#include "common/base/arena.h"

#include <stdarg.h>
#include <stddef.h>
#include <string.h>

enum {
    TEXT_BLOCK_SIZE = 1024,
    LONGEST_PACKED_TEXT = 128,
    /* A small arena would leave most of a shared block unused. */
    UNPACKED_STRINGS = 64,
};

/* One allocation each, so that sanitizers see every object's bounds. The event tables have thousands of short strings,
 * though, whose blocks would take twice as much as they do. */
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

#ifndef __has_feature
#define __has_feature(name) 0
#endif

__attribute__((weak)) bool arena_packs_text(void) {
#if defined(__SANITIZE_ADDRESS__) || __has_feature(address_sanitizer)
    return false;
#else
    return true;
#endif
}

static char *alloc_text(Arena *arena, size_t size) {
    arena->strings++;
    if (arena->strings <= UNPACKED_STRINGS || size > LONGEST_PACKED_TEXT || !arena_packs_text())
        return arena_alloc(arena, size, 1);
    if (size > arena->text_room_size) {
        char *block = arena_alloc(arena, TEXT_BLOCK_SIZE, 1);
        if (!block)
            return NULL;
        arena->text_room = block;
        arena->text_room_size = TEXT_BLOCK_SIZE;
    }
    char *text = arena->text_room;
    arena->text_room += size;
    arena->text_room_size -= size;
    return text;
}

char *arena_strndup(Arena *arena, const char *text, size_t length) {
    char *copy = alloc_text(arena, length + 1);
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
    *arena = (Arena){0};
}

void *arena_grow_list(Arena *arena, void *items, size_t count, size_t item_size) {
    /* The capacity is the next power of two, so it need not be stored. */
    if (count & (count - 1))
        return items;
    void *grown = arena_alloc(arena, MAX(count * 2, 1), item_size);
    return grown && count > 0 ? memcpy(grown, items, count * item_size) : grown;
}
