#include "clients/pmctl/text/table.h"

#include <assert.h>
#include <stdarg.h>

#include "clients/pmctl/text/output.h"

enum {
    GUTTER = 2
};

void table_column(Table *table, const char *heading, Alignment alignment) {
    if (!LIST_APPEND(&table->arena, table->columns, alignment))
        table->failed = true;
    table_text(table, heading);
}

void table_text(Table *table, const char *text) {
    const char *copy = arena_strdup(&table->arena, text ? text : "");
    if (!copy || !LIST_APPEND(&table->arena, table->cells, copy))
        table->failed = true;
}

void table_cell(Table *table, const char *format, ...) {
    char *text;
    va_list arguments;
    va_start(arguments, format);
    int length = vasprintf(&text, format, arguments);
    va_end(arguments);
    if (length < 0) {
        table->failed = true;
        return;
    }
    table_text(table, text);
    free(text);
}

/* 0 for a column whose cells are all empty, which is left out. The first row of `cells` is the headings. */
static int column_width(const Table *table, size_t column) {
    int width = 0;
    for (size_t i = column + table->columns.count; i < table->cells.count; i += table->columns.count) {
        int cell_width = display_width(table->cells.items[i]);
        width = MAX(width, cell_width);
    }
    int heading_width = display_width(table->cells.items[column]);
    return width > 0 ? MAX(width, heading_width) : 0;
}

static void print_row(const Table *table, const char *const *cells, const int *widths, FILE *stream) {
    size_t end = table->columns.count;
    while (end > 0 && (widths[end - 1] == 0 || !cells[end - 1][0]))
        end--;

    CLEANUP(buffer_done) Buffer line = {0};
    int position = table->indent;
    buffer_printf(&line, "%*s", end > 0 ? position : 0, "");
    for (size_t i = 0; i < end; i++) {
        if (widths[i] == 0)
            continue;
        bool right = table->columns.items[i] == ALIGN_RIGHT, last = i + 1 == end;
        if (last && !right) {
            fputs(buffer_text(&line), stream);
            print_wrapped(stream, position, cells[i]);
            return;
        }
        int padding = widths[i] - display_width(cells[i]);
        buffer_printf(&line, "%*s", right ? padding : 0, "");
        display_append(&line, cells[i]);
        if (!last)
            buffer_printf(&line, "%*s", right ? GUTTER : padding + GUTTER, "");
        position += widths[i] + GUTTER;
    }
    fprintf(stream, "%s\n", buffer_text(&line));
}

int table_print(const Table *table, FILE *stream, Error *error) {
    size_t count = table->columns.count;
    assert(table->failed || (count > 0 && table->cells.count % count == 0));
    CLEANUP(free) int *widths = calloc(count + 1, sizeof(int));
    if (table->failed || !widths)
        return error_no_memory(error);

    bool has_headings = false;
    for (size_t i = 0; i < count; i++) {
        widths[i] = column_width(table, i);
        has_headings |= widths[i] > 0 && table->cells.items[i][0];
    }
    for (size_t first = has_headings ? 0 : count; first < table->cells.count; first += count)
        print_row(table, table->cells.items + first, widths, stream);
    return 0;
}

void table_done(Table *table) {
    arena_done(&table->arena);
    *table = (Table){0};
}
