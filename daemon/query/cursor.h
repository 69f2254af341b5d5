#pragma once

/* Finds the rows that a query goes on with: in memory, or on disk where that reaches further or is finer.
 *
 * Once it has moved, what it finds begins just where the last rows ended. Time for which nothing is kept is a hole. */

#include "daemon/archive/archive.h"
#include "daemon/archive/lookup.h"

typedef struct Lookup Lookup;

/* Set `archive`, which may be NULL, and leave the rest zero. */
typedef struct Cursor {
    Archive *archive;
    bool with_targets;
    bool has_moved;      /* The query sets it, once it has taken something. */
    uint64_t skipped_ns; /* Before it has moved: no row of the range begins earlier. */
    Lookup *lookup;
} Cursor;

/* It holds until the next cursor_find(), or until the live store changes. */
typedef struct Found {
    Span span; /* Of the first row, or of the hole. */
    Gap hole;  /* GAP_NONE for rows. */
    const Store *store;
    RowRun run;        /* Just the first row. */
    uint64_t until_ns; /* The store's later rows serve as long as their middles lie before this. */
} Found;

/* Returns 1, 0 when the range has no more, -EAGAIN while it waits for the disk, or another negative errno. */
int cursor_find(Cursor *cursor, const Store *live, Span range, uint64_t step_ns, Found *ret, Error *error);
void cursor_rewind(Cursor *cursor);
void cursor_done(Cursor *cursor);
