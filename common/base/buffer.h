#pragma once

#include <stdbool.h>

#include "common/base/macros.h"

/* Growing text, always NUL-terminated once written to. A failed allocation sets `failed` and drops every later
 * write, so that a writer checks once, at the end. */
typedef struct Buffer {
    char *data;
    size_t length;
    size_t capacity;
    bool failed;
} Buffer;

/* Returns room for `size` more bytes at the end, or NULL. The caller adds what it wrote to `length`. */
char *buffer_reserve(Buffer *buffer, size_t size);
void buffer_append(Buffer *buffer, const void *bytes, size_t size);
void buffer_puts(Buffer *buffer, const char *text);
void buffer_printf(Buffer *buffer, const char *format, ...) PRINTF_LIKE(2, 3);
void buffer_drop_front(Buffer *buffer, size_t size);
/* Empties it and keeps the memory. */
void buffer_clear(Buffer *buffer);
void buffer_done(Buffer *buffer);

static inline const char *buffer_text(const Buffer *buffer) {
    return buffer->length > 0 ? buffer->data : "";
}

static inline void buffer_done_cleanup(Buffer *buffer) {
    buffer_done(buffer);
}
