#pragma once

/* The tables of a history file: the daemon's in history_dir, or one that `pmctl save` made. docs/history.md describes
 * the format. Errors do not name the file. */

#include <jansson.h>
#include <stdbool.h>

#include "common/archive/sql.h"
#include "common/protocol/terms.h"

#define HISTORY_FILE_NAME "history.sqlite"

enum {
    HISTORY_FORMAT = 1,
    MAX_BLOCK_BYTES = 32 << 20, /* Also before compression. */
};

/* Consecutive rows of one tier, with all that it takes to understand them. */
typedef struct Block {
    int64_t run;
    Tier tier;
    int64_t start_ns, end_ns; /* Since its run began. */
    const void *data;
    size_t size;
} Block;

typedef enum FileUse {
    FILE_USE_READ,
    FILE_USE_WRITE,   /* An empty file gets the tables. */
    FILE_USE_ONCE,    /* The same, with no journal, for a file that is thrown away after a failure. */
    FILE_USE_SALVAGE, /* Reads what it can of a file that was cut short. */
} FileUse;

/* The file must exist. Fails with -EBADMSG for bad contents, and -EPROTONOSUPPORT for a newer format. */
int history_file_open(const char *path, FileUse use, sqlite3 **ret, Error *error);

/* Each replaces the row of the same id or name. */
int history_file_put_run(sqlite3 *db, int64_t id, int64_t began_ns, Error *error);
int history_file_put_incident(sqlite3 *db, const json_t *incident, Error *error);
int history_file_put_fact(sqlite3 *db, const char *name, const json_t *value, Error *error);
int history_file_add_block(sqlite3 *db, const Block *block, Error *error);

/* The caller owns `*ret`, which is NULL when there is no such fact. */
int history_file_get_fact(sqlite3 *db, const char *name, json_t **ret, Error *error);
/* An array of the newest `most`, the oldest first. The caller owns it. */
int history_file_get_incidents(sqlite3 *db, int64_t most, json_t **ret, Error *error);
/* Parses the first column of the statement's row. */
int history_file_read_json(sqlite3_stmt *statement, json_t **ret, Error *error);
