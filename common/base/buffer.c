#include "common/base/buffer.h"

#include <assert.h>
#include <stdarg.h>
#include <string.h>

char *buffer_reserve(Buffer *buffer, size_t size) {
    if (buffer->failed)
        return NULL;
    if (buffer->capacity - buffer->length <= size) {
        size_t capacity = MAX(buffer->length + size + 1, MAX(buffer->capacity * 2, 128));
        char *data = realloc(buffer->data, capacity);
        if (!data) {
            buffer->failed = true;
            return NULL;
        }
        buffer->data = data;
        buffer->capacity = capacity;
    }
    return buffer->data + buffer->length;
}

void buffer_append(Buffer *buffer, const void *bytes, size_t size) {
    char *end = buffer_reserve(buffer, size);
    if (!end)
        return;
    memcpy(end, bytes, size);
    end[size] = '\0';
    buffer->length += size;
}

void buffer_puts(Buffer *buffer, const char *text) {
    buffer_append(buffer, text, strlen(text));
}

void buffer_printf(Buffer *buffer, const char *format, ...) {
    size_t needed = 64;
    char *end;
    while ((end = buffer_reserve(buffer, needed))) {
        size_t room = buffer->capacity - buffer->length;
        va_list arguments;
        va_start(arguments, format);
        int length = vsnprintf(end, room, format, arguments);
        va_end(arguments);
        if (length >= 0 && (size_t)length < room) {
            buffer->length += (size_t)length;
            return;
        }
        *end = '\0';
        buffer->failed = length < 0;
        needed = (size_t)length;
    }
}

void buffer_drop_front(Buffer *buffer, size_t size) {
    assert(size <= buffer->length);
    if (size == 0)
        return;
    buffer->length -= size;
    memmove(buffer->data, buffer->data + size, buffer->length);
    buffer->data[buffer->length] = '\0';
}

void buffer_clear(Buffer *buffer) {
    buffer->length = 0;
    buffer->failed = false;
}

void buffer_done(Buffer *buffer) {
    free(buffer->data);
    *buffer = (Buffer){0};
}
