#include "clients/pmctl/text/output.h"

#include <langinfo.h>
#include <math.h>
#include <stdarg.h>
#include <sys/ioctl.h>
#include <wchar.h>

#include "common/base/text.h"
#include "common/protocol/varlink.h"

enum {
    SIGNIFICANT_DIGITS = 15,
    NARROWEST_FOLD = 24,
};

/* These print as nothing, and reorder what follows them. */
static bool is_direction_mark(wchar_t character) {
    return (character >= 0x202a && character <= 0x202e) || (character >= 0x2066 && character <= 0x2069);
}

int display_append(Buffer *buffer, const char *text) {
    int columns = 0;
    for (size_t left = strlen(text); left > 0;) {
        wchar_t character = 0;
        mbstate_t state = {0};
        size_t length = mbrtowc(&character, text, left, &state);
        int width = length <= left && !is_direction_mark(character) ? wcwidth(character) : -1;
        if (width >= 0) {
            buffer_append(buffer, text, length);
        } else {
            buffer_printf(buffer, "\\x%02x", (unsigned char)*text);
            length = 1;
            width = 4;
        }
        columns += width;
        text += length;
        left -= length;
    }
    return columns;
}

int display_width(const char *text) {
    CLEANUP(buffer_done) Buffer shown = {0};
    return display_append(&shown, text);
}

bool display_is_utf8(void) {
    return text_equal(nl_langinfo(CODESET), "UTF-8");
}

int display_columns(FILE *stream) {
    struct winsize size = {0};
    return ioctl(fileno(stream), TIOCGWINSZ, &size) == 0 ? size.ws_col : 0;
}

/* The caller frees it. NULL when memory runs out. */
static PRINTF_LIKE(1, 0) char *format_text(const char *format, va_list arguments) {
    char *text;
    return vasprintf(&text, format, arguments) < 0 ? NULL : text;
}

static void print_safely(FILE *stream, const char *prefix, const char *text) {
    CLEANUP(buffer_done) Buffer shown = {0};
    display_append(&shown, text ? text : "out of memory");
    fprintf(stream, "%s%s\n", prefix, buffer_text(&shown));
}

void print_line(FILE *stream, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    CLEANUP(free) char *text = format_text(format, arguments);
    va_end(arguments);
    print_safely(stream, "", text);
}

void print_notice(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    CLEANUP(free) char *text = format_text(format, arguments);
    va_end(arguments);
    print_safely(stderr, "pmctl: ", text);
}

void print_wrapped(FILE *stream, int indent, const char *text) {
    int limit = display_columns(stream), column = indent;
    CLEANUP(free) char *words = limit - indent >= NARROWEST_FOLD ? strdup(text) : NULL;
    if (!words) {
        print_safely(stream, "", text);
        return;
    }
    CLEANUP(buffer_done) Buffer shown = {0};
    for (char *rest = words, *word; (word = strsep(&rest, " "));) {
        if (word != words && column + 1 + display_width(word) > limit) {
            buffer_printf(&shown, "\n%*s", indent, "");
            column = indent;
        } else if (word != words) {
            column += display_append(&shown, " ");
        }
        column += display_append(&shown, word);
    }
    fprintf(stream, "%s\n", buffer_text(&shown));
}

void print_field(FILE *stream, int indent, const char *label, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    CLEANUP(free) char *text = format_text(format, arguments);
    va_end(arguments);
    CLEANUP(buffer_done) Buffer shown = {0};
    int width = display_append(&shown, label);
    fprintf(stream, "%s%*s", buffer_text(&shown), MAX(indent - width, 1), "");
    print_wrapped(stream, indent, text ? text : "out of memory");
}

static int dump_json(FILE *stream, json_t *document, size_t layout, Error *error) {
    CLEANUP(json_decref) json_t *owned = document;
    CLEANUP(free) char *text = json_dumps(owned, layout | JSON_REAL_PRECISION(SIGNIFICANT_DIGITS));
    if (!text)
        return error_no_memory(error);
    fprintf(stream, "%s\n", text);
    return 0;
}

int print_json(FILE *stream, json_t *document, Error *error) {
    return dump_json(stream, document, JSON_INDENT(2), error);
}

int print_json_line(FILE *stream, json_t *document, Error *error) {
    return dump_json(stream, document, JSON_COMPACT, error);
}

void print_csv_text(FILE *stream, const char *text) {
    CLEANUP(buffer_done) Buffer printable = {0};
    char first = text[strspn(text, " ")];
    if (first && strchr("=+-@", first))
        buffer_puts(&printable, "'");
    text_append_printable(&printable, text);

    text = buffer_text(&printable);
    /* Where the comma is the decimal mark, spreadsheets split at semicolons. */
    if (!strpbrk(text, ",;\"")) {
        fputs(text, stream);
        return;
    }
    fputc('"', stream);
    for (; *text; text++) {
        if (*text == '"')
            fputc('"', stream);
        fputc(*text, stream);
    }
    fputc('"', stream);
}

void print_csv_number(FILE *stream, double value) {
    if (isfinite(value))
        fprintf(stream, "%.*g", SIGNIFICANT_DIGITS, value);
}

int output_flush(FILE *stream, Error *error) {
    if (fflush(stream) != 0)
        return error_set(error, errno, "cannot write the output: %m");
    if (ferror(stream))
        return error_set(error, EIO, "a part of the output could not be written");
    return 0;
}
