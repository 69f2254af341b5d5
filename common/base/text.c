#include "common/base/text.h"

#include <stdarg.h>

bool text_ends_with(const char *text, const char *suffix) {
    size_t length = strlen(text), suffix_length = strlen(suffix);
    return length >= suffix_length && text_equal(text + length - suffix_length, suffix);
}

bool text_format(char *destination, size_t size, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    int length = vsnprintf(destination, size, format, arguments);
    va_end(arguments);
    return length >= 0 && (size_t)length < size;
}

/* The length of the printable character at `text`, or 0. Not mbrtowc(): the answer must not depend on the locale. */
static size_t printable_length(const char *text) {
    static const uint32_t smallest[] = {[2] = 0xa0, [3] = 0x800, [4] = 0x10000};
    const unsigned char *bytes = (const unsigned char *)text;
    if (bytes[0] < 0x80)
        return bytes[0] >= 0x20 && bytes[0] != 0x7f;
    if (bytes[0] < 0xc0 || bytes[0] > 0xf4)
        return 0;

    size_t length = bytes[0] >= 0xf0 ? 4 : bytes[0] >= 0xe0 ? 3 : 2;
    uint32_t code = bytes[0] & (0x7fU >> length);
    for (size_t i = 1; i < length; i++) {
        if ((bytes[i] & 0xc0) != 0x80)
            return 0;
        code = code << 6 | (bytes[i] & 0x3fU);
    }
    bool surrogate = code >= 0xd800 && code <= 0xdfff;
    return code >= smallest[length] && code <= 0x10ffff && !surrogate ? length : 0;
}

bool text_is_printable(const char *text) {
    for (size_t length; *text; text += length) {
        length = printable_length(text);
        if (length == 0)
            return false;
    }
    return true;
}

void text_append_printable(Buffer *buffer, const char *text) {
    while (*text) {
        size_t length = printable_length(text);
        if (length > 0)
            buffer_append(buffer, text, length);
        else
            buffer_printf(buffer, "\\x%02x", (unsigned char)*text);
        text += MAX(length, 1);
    }
}

void text_copy_printable(char *destination, size_t size, const char *text) {
    const size_t longest = strlen("\\xNN");
    size_t used = 0;
    for (size_t length; *text && used + longest < size; text += MAX(length, 1)) {
        length = printable_length(text);
        if (length > 0)
            memcpy(destination + used, text, length);
        else
            text_format(destination + used, size - used, "\\x%02x", (unsigned char)*text);
        used += length > 0 ? length : longest;
    }
    destination[used] = '\0';
}
