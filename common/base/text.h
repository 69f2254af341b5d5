#pragma once

#include <stdbool.h>
#include <string.h>

#include "common/base/buffer.h"

static inline bool text_equal(const char *a, const char *b) {
    return strcmp(a, b) == 0;
}

/* What follows `prefix` in `text`, or NULL. */
static inline const char *text_after(const char *text, const char *prefix) {
    size_t length = strlen(prefix);
    return strncmp(text, prefix, length) == 0 ? text + length : NULL;
}

bool text_ends_with(const char *text, const char *suffix);

/* Returns false when it did not fit. */
bool text_format(char *destination, size_t size, const char *format, ...) PRINTF_LIKE(3, 4);

/* Whether it is valid UTF-8 without control characters. */
bool text_is_printable(const char *text);

/* Appends `text` with control characters and invalid UTF-8 as \xNN: safe for a terminal, a log and JSON. */
void text_append_printable(Buffer *buffer, const char *text);
/* The same without allocating. It cuts off what does not fit. */
void text_copy_printable(char *destination, size_t size, const char *text);
