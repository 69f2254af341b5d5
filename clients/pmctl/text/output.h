#pragma once

/* Writing text that users supplied, so that it stays text in a terminal, in JSON and in CSV. */

#include "common/base/buffer.h"
#include "common/base/error.h"
#include "common/base/json.h"

typedef enum OutputFormat {
    OUTPUT_TEXT,
    OUTPUT_CSV,
    OUTPUT_JSON,
} OutputFormat;

/* Appends `text` with whatever this locale cannot show as \xNN. Returns the columns that it takes. */
int display_append(Buffer *buffer, const char *text);
int display_width(const char *text);
bool display_is_utf8(void);
/* The terminal's width, or 0 when `stream` is no terminal. */
int display_columns(FILE *stream);

/* Prints one line safely. The format has no newline. */
void print_line(FILE *stream, const char *format, ...) PRINTF_LIKE(2, 3);
/* "pmctl: ..." on stderr. */
void print_notice(const char *format, ...) PRINTF_LIKE(1, 2);
/* Prints `text` safely and ends the line. The cursor is at column `indent`. On a terminal the text is folded at
 * spaces, and goes on at that column. */
void print_wrapped(FILE *stream, int indent, const char *text);
/* "LABEL  text", with the text folded and starting at column `indent`. */
void print_field(FILE *stream, int indent, const char *label, const char *format, ...) PRINTF_LIKE(4, 5);

/* These take the reference to `document`. NULL counts as out of memory. One indents, the other prints one line. */
int print_json(FILE *stream, json_t *document, Error *error);
int print_json_line(FILE *stream, json_t *document, Error *error);

/* One field, quoted as RFC 4180 says. What a spreadsheet would run as a formula gets an apostrophe in front. */
void print_csv_text(FILE *stream, const char *text);
/* Nothing for NAN. */
void print_csv_number(FILE *stream, double value);

/* Reports any earlier failed write too. */
int output_flush(FILE *stream, Error *error);
