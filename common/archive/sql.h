#pragma once

/* SQLite's calls, with negative errno for its codes. A file whose contents are bad gives -EBADMSG. */

#include <sqlite3.h>

#include "common/base/error.h"

DEFINE_CLEANUP(sqlite3 *, sqlite3_close);
DEFINE_CLEANUP(sqlite3_stmt *, sqlite3_finalize);

/* The values of a statement's first parameters. */
typedef struct SqlNumbers {
    const int64_t *items;
    size_t count;
} SqlNumbers;

#define SQL_NUMBERS(...) ((SqlNumbers){(const int64_t[]){__VA_ARGS__}, ELEMENTS(((const int64_t[]){__VA_ARGS__}))})
#define SQL_NO_NUMBERS ((SqlNumbers){0})

/* The connection's last failure. */
int sql_failure(sqlite3 *db, Error *error);

/* Runs any number of statements. */
int sql_script(sqlite3 *db, const char *text, Error *error);
/* The caller finalizes `*ret`. */
int sql_prepare(sqlite3 *db, const char *text, SqlNumbers numbers, sqlite3_stmt **ret, Error *error);
/* Returns 1 with a row, and 0 at the end. */
int sql_step(sqlite3_stmt *statement, Error *error);
/* Runs a statement that changes rows, and returns how many. */
int sql_change(sqlite3 *db, const char *text, SqlNumbers numbers, Error *error);
/* What a pragma that counts pages gives, in bytes. */
int sql_page_bytes(sqlite3 *db, const char *pragma, uint64_t *ret, Error *error);
/* Puts the columns of the first row into `ret`, null as 0. Returns 1, or 0 without a row. */
int sql_fetch(sqlite3 *db, const char *text, SqlNumbers numbers, int64_t *ret, Error *error);
