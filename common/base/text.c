#include "common/base/text.h"

#include <ctype.h>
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

enum {
    LONGEST_WORD = sizeof(((Suggestion *)0)->best) - 1
};

static bool same_letter(char a, char b) {
    return tolower((unsigned char)a) == tolower((unsigned char)b);
}

/* Edits from a to b, where swapping two neighbours is one edit. */
static size_t edit_distance(const char *a, size_t a_length, const char *b, size_t b_length) {
    size_t rows[3][LONGEST_WORD + 1] = {0};
    for (size_t i = 0; i <= a_length; i++) {
        size_t *row = rows[i % 3];
        const size_t *above = rows[(i + 2) % 3], *two_above = rows[(i + 1) % 3];
        for (size_t j = 0; j <= b_length; j++) {
            if (i == 0 || j == 0) {
                row[j] = i + j;
                continue;
            }
            row[j] = MIN(MIN(above[j], row[j - 1]) + 1, above[j - 1] + !same_letter(a[i - 1], b[j - 1]));
            if (i > 1 && j > 1 && same_letter(a[i - 1], b[j - 2]) && same_letter(a[i - 2], b[j - 1]))
                row[j] = MIN(row[j], two_above[j - 2] + 1);
        }
    }
    return rows[a_length % 3][b_length];
}

void suggestion_offer(Suggestion *suggestion, const char *candidate) {
    size_t typed_length = strlen(suggestion->typed), length = strlen(candidate);
    if (typed_length > LONGEST_WORD || length > LONGEST_WORD)
        return;
    size_t distance = edit_distance(suggestion->typed, typed_length, candidate, length);
    if (distance > MAX(MAX(typed_length, length) / 3, 1) || (suggestion->best[0] && distance >= suggestion->distance))
        return;
    memcpy(suggestion->best, candidate, length + 1);
    suggestion->distance = distance;
}

const char *suggestion_phrase(Suggestion *suggestion) {
    if (!suggestion->best[0])
        return "";
    text_format(suggestion->phrase, sizeof(suggestion->phrase), "; did you mean '%s'?", suggestion->best);
    return suggestion->phrase;
}
