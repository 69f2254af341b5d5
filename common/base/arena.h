#pragma once

#include <stdbool.h>

#include "common/base/macros.h"

/* Owns allocations that end together, such as all that one configuration gives rise to. Zero is an empty arena. */
typedef struct Arena {
    struct ArenaBlock *newest;
    size_t strings;
    char *text_room; /* What is left of a block that short strings share. */
    size_t text_room_size;
} Arena;

/* Whether short strings share blocks. Not under a sanitizer, nor in a test that fails each allocation in turn. */
bool arena_packs_text(void);

/* Each returns NULL when memory runs out. Memory comes zeroed. */
void *arena_alloc(Arena *arena, size_t count, size_t size);
char *arena_strndup(Arena *arena, const char *text, size_t length);
char *arena_strdup(Arena *arena, const char *text);
char *arena_printf(Arena *arena, const char *format, ...) PRINTF_LIKE(2, 3);
void arena_done(Arena *arena);

static inline void arena_done_cleanup(Arena *arena) {
    arena_done(arena);
}

#define ARENA_NEW(arena, type) ((type *)arena_alloc(arena, 1, sizeof(type)))

/* A growing array in an arena. Growing moves the items, so hold pointers in it, not to it. */
#define LIST(type) \
    struct { \
        __typeof__(type) *items; \
        size_t count; \
    }

void *arena_grow_list(Arena *arena, void *items, size_t count, size_t item_size);

/* Evaluates to false when memory runs out. */
#define LIST_APPEND(arena, list, ...) \
    ({ \
        __typeof__(*(list).items) item_ = __VA_ARGS__; \
        __typeof__((list).items) items_ = arena_grow_list(arena, (list).items, (list).count, sizeof(item_)); \
        if (items_) { \
            (list).items = items_; \
            items_[(list).count++] = item_; \
        } \
        items_ != NULL; \
    })

/* Declares `item` as a copy of each item in turn. */
#define LIST_EACH(item, list) \
    for (__typeof__(*(list).items) item, *item##_at = (list).items; \
         item##_at && item##_at < (list).items + (list).count && ((item = *item##_at), true); item##_at++)
