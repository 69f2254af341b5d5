#include "common/archive/history-file.h"

#include <inttypes.h>
#include <sys/stat.h>

#include "common/base/text.h"
#include "common/protocol/varlink.h"

#define APPLICATION_ID 0x706d7564 /* "pmud" */
#define SCHEMA \
    "CREATE TABLE runs(id INTEGER PRIMARY KEY, began_ns INTEGER NOT NULL);" \
    "CREATE TABLE blocks(id INTEGER PRIMARY KEY, run INTEGER NOT NULL, tier INTEGER NOT NULL, " \
    "start_ns INTEGER NOT NULL, end_ns INTEGER NOT NULL, data BLOB NOT NULL);" \
    "CREATE TABLE incidents(id INTEGER PRIMARY KEY, end_us INTEGER NOT NULL, json TEXT NOT NULL);" \
    "CREATE TABLE facts(name TEXT PRIMARY KEY, json TEXT NOT NULL);" \
    "CREATE INDEX blocks_by_time ON blocks(tier, run, end_ns, start_ns);"

_Static_assert(TIER_SAMPLES == 0 && TIER_SECONDS == 1 && TIER_MINUTES == 2, "files have these numbers");

enum {
    LOCK_PATIENCE_MS = 2000
};

static int keep_path(UNUSED sqlite3_vfs *vfs, const char *path, int size, char *ret) {
    return text_format(ret, (size_t)size, "%s", path) ? SQLITE_OK : SQLITE_CANTOPEN;
}

/* SQLite's own resolves symbolic links. The daemon reaches its directory through /proc/self/fd, as after giving up
 * root it may not be let through the directories above. */
static const char *literal_paths_vfs(void) {
    static sqlite3_vfs vfs;
    const sqlite3_vfs *usual = vfs.zName ? NULL : sqlite3_vfs_find(NULL);
    if (usual) {
        vfs = *usual;
        vfs.zName = "literal-paths";
        vfs.xFullPathname = keep_path;
        sqlite3_vfs_register(&vfs, false);
    }
    return vfs.zName;
}

/* A kill can leave the first page alone. A commit writes a few pages twice, so small ones save writes. */
static int create_tables_if_new(sqlite3 *db, Error *error) {
    int64_t is_new = 0;
    int r = sql_fetch(db, "SELECT page_count <= 1 AND user_version = 0 FROM pragma_page_count, pragma_user_version",
                      SQL_NO_NUMBERS, &is_new, error);
    if (r < 0 || !is_new)
        return r;
    char script[sizeof(SCHEMA) + 256];
    text_format(script, sizeof(script),
                "PRAGMA page_size = 512; PRAGMA auto_vacuum = INCREMENTAL; BEGIN; PRAGMA application_id = %d;"
                "PRAGMA user_version = %d;" SCHEMA "COMMIT",
                APPLICATION_ID, HISTORY_FORMAT);
    return sql_script(db, script, error);
}

/* SQLite finds pages that are missing, but fills up a part of one. */
static int check_length(sqlite3 *db, const char *path, Error *error) {
    struct stat status;
    int64_t page_size = 0;
    int r = sql_fetch(db, "PRAGMA page_size", SQL_NO_NUMBERS, &page_size, error);
    if (r > 0 && stat(path, &status) == 0 && status.st_size % MAX(page_size, 1) != 0)
        return error_set(error, EBADMSG, "it is damaged or cut short");
    return r;
}

/* With just our tables, a stranger's file has no view or trigger that would run. */
static int check_tables(sqlite3 *db, Error *error) {
    CLEANUP(sqlite3_finalize) sqlite3_stmt *statement = NULL;
    int r = sql_prepare(db, "SELECT group_concat(sql || ';', '') FROM sqlite_master WHERE name NOT GLOB 'sqlite_stat?'",
                        SQL_NO_NUMBERS, &statement, error);
    if (r >= 0)
        r = sql_step(statement, error);
    if (r < 0)
        return r;
    const char *schema = (const char *)sqlite3_column_text(statement, 0);
    if (!schema || !text_equal(schema, SCHEMA))
        return error_set(error, EBADMSG, "it is damaged: its tables are not those of format %d", HISTORY_FORMAT);
    return 0;
}

static int check_format(sqlite3 *db, Error *error) {
    int64_t application = 0, format = 0;
    int r = sql_fetch(db, "PRAGMA application_id", SQL_NO_NUMBERS, &application, error);
    if (r >= 0)
        r = sql_fetch(db, "PRAGMA user_version", SQL_NO_NUMBERS, &format, error);
    if (r < 0)
        return r;
    if (application != APPLICATION_ID || format < 1)
        return error_set(error, EBADMSG, "it is not a history file");
    if (format > HISTORY_FORMAT)
        return error_set(error, EPROTONOSUPPORT,
                         "it has format %" PRId64 ", from a later release; pmud " PMUD_VERSION " reads up to format %d",
                         format, HISTORY_FORMAT);
    return check_tables(db, error);
}

int history_file_open(const char *path, FileUse use, sqlite3 **ret, Error *error) {
    static const char *const settings[] = {
        [FILE_USE_READ] = "",
        [FILE_USE_WRITE] = "PRAGMA synchronous = NORMAL; PRAGMA secure_delete = OFF; PRAGMA cache_spill = 2048",
        [FILE_USE_ONCE] = "PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF",
        [FILE_USE_SALVAGE] = "PRAGMA writable_schema = ON",
    };
    bool writes = use == FILE_USE_WRITE || use == FILE_USE_ONCE;
    CLEANUP(sqlite3_close) sqlite3 *db = NULL;
    if (sqlite3_open_v2(path, &db, writes ? SQLITE_OPEN_READWRITE : SQLITE_OPEN_READONLY, literal_paths_vfs()) !=
        SQLITE_OK)
        return sql_failure(db, error);
    sqlite3_busy_timeout(db, LOCK_PATIENCE_MS);
    sqlite3_limit(db, SQLITE_LIMIT_LENGTH, 2 * MAX_BLOCK_BYTES);
    int r = sql_script(db, settings[use], error);
    if (r >= 0)
        r = sql_script(db, "PRAGMA cell_size_check = ON; PRAGMA cache_size = -128; PRAGMA temp_store = MEMORY", error);
    if (r >= 0 && writes)
        r = create_tables_if_new(db, error);
    if (r >= 0)
        r = check_format(db, error);
    if (r >= 0 && use != FILE_USE_SALVAGE)
        r = check_length(db, path, error);
    /* Keeping the journal spares the file system a new file for each commit. */
    if (r >= 0 && use == FILE_USE_WRITE)
        r = sql_script(db, "PRAGMA journal_mode = PERSIST; PRAGMA journal_size_limit = 262144", error);
    if (r >= 0)
        *ret = TAKE(db);
    return r;
}

int history_file_put_run(sqlite3 *db, int64_t id, int64_t began_ns, Error *error) {
    return sql_change(db, "REPLACE INTO runs VALUES (?, ?)", SQL_NUMBERS(id, began_ns), error);
}

static int put_json(sqlite3_stmt *statement, int parameter, const json_t *value, Error *error) {
    char *text = json_dumps(value, JSON_COMPACT);
    if (!text)
        return error_no_memory(error);
    sqlite3_bind_text(statement, parameter, text, -1, free);
    return sql_step(statement, error);
}

int history_file_put_incident(sqlite3 *db, const json_t *incident, Error *error) {
    CLEANUP(sqlite3_finalize) sqlite3_stmt *statement = NULL;
    int64_t id = json_integer_value(json_object_get(incident, "id"));
    int64_t end_us = json_integer_value(json_object_get(incident, "end_us"));
    int r = sql_prepare(db, "REPLACE INTO incidents VALUES (?, ?, ?)", SQL_NUMBERS(id, end_us), &statement, error);
    return r < 0 ? r : put_json(statement, 3, incident, error);
}

int history_file_put_fact(sqlite3 *db, const char *name, const json_t *value, Error *error) {
    CLEANUP(sqlite3_finalize) sqlite3_stmt *statement = NULL;
    int r = sql_prepare(db, "REPLACE INTO facts VALUES (?, ?)", SQL_NO_NUMBERS, &statement, error);
    if (r < 0)
        return r;
    sqlite3_bind_text(statement, 1, name, -1, SQLITE_STATIC);
    return put_json(statement, 2, value, error);
}

int history_file_add_block(sqlite3 *db, const Block *block, Error *error) {
    CLEANUP(sqlite3_finalize) sqlite3_stmt *statement = NULL;
    int r = sql_prepare(db, "INSERT INTO blocks VALUES (NULL, ?, ?, ?, ?, ?)",
                        SQL_NUMBERS(block->run, block->tier, block->start_ns, block->end_ns), &statement, error);
    if (r < 0)
        return r;
    sqlite3_bind_blob64(statement, 5, block->data, block->size, SQLITE_STATIC);
    return sql_step(statement, error);
}

int history_file_read_json(sqlite3_stmt *statement, json_t **ret, Error *error) {
    const char *text = (const char *)sqlite3_column_text(statement, 0);
    *ret = json_loads(text ? text : "", 0, NULL);
    return *ret ? 0 : error_set(error, EBADMSG, "it is damaged: a row that should be JSON is not");
}

int history_file_get_fact(sqlite3 *db, const char *name, json_t **ret, Error *error) {
    CLEANUP(sqlite3_finalize) sqlite3_stmt *statement = NULL;
    *ret = NULL;
    int r = sql_prepare(db, "SELECT json FROM facts WHERE name = ?", SQL_NO_NUMBERS, &statement, error);
    if (r < 0)
        return r;
    sqlite3_bind_text(statement, 1, name, -1, SQLITE_STATIC);
    r = sql_step(statement, error);
    return r <= 0 ? r : history_file_read_json(statement, ret, error);
}

int history_file_get_incidents(sqlite3 *db, int64_t most, json_t **ret, Error *error) {
    CLEANUP(sqlite3_finalize) sqlite3_stmt *statement = NULL;
    CLEANUP(json_decref) json_t *incidents = json_array();
    int r =
        sql_prepare(db, "SELECT json FROM incidents ORDER BY id DESC LIMIT ?", SQL_NUMBERS(most), &statement, error);
    while (r >= 0 && (r = sql_step(statement, error)) > 0) {
        json_t *incident = NULL;
        r = history_file_read_json(statement, &incident, error);
        if (r >= 0 && json_array_insert_new(incidents, 0, incident) < 0)
            r = error_no_memory(error);
    }
    if (r >= 0)
        *ret = TAKE(incidents);
    return r;
}
