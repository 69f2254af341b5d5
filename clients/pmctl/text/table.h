#pragma once

#include "common/base/error.h"
#include "common/base/string-list.h"

typedef enum Alignment {
    ALIGN_LEFT,
    ALIGN_RIGHT,
} Alignment;

/* Aligned columns of terminal-safe text. Zero is an empty table. Name the columns, add cells row by row, and print.
 * A failed allocation shows when it is printed. */
typedef struct Table {
    int indent;
    Arena arena;
    LIST(Alignment) columns;
    StringList cells; /* The headings are the first row. */
    bool failed;
} Table;

/* The row of headings is left out when all are empty. */
void table_column(Table *table, const char *heading, Alignment alignment);
void table_cell(Table *table, const char *format, ...) PRINTF_LIKE(2, 3);
/* NULL is an empty cell. */
void table_text(Table *table, const char *text);
/* Columns with no text below their heading are left out. On a terminal, a long last column is folded. */
int table_print(const Table *table, FILE *stream, Error *error);
void table_done(Table *table);

static inline void table_done_cleanup(Table *table) {
    table_done(table);
}
