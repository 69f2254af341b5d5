#include "common/archive/sql.h"

int sql_failure(sqlite3 *db, Error *error) {
    int errnum = sqlite3_system_errno(db);
    switch (sqlite3_errcode(db)) {
    case SQLITE_NOMEM:
        return error_no_memory(error);
    case SQLITE_FULL:
        return error_set(error, ENOSPC, "%m");
    case SQLITE_READONLY:
        if (sqlite3_extended_errcode(db) == SQLITE_READONLY_ROLLBACK)
            return error_set(error, EROFS, "a write to it was cut off, and only one who may write to it can undo that");
        return error_set(error, EROFS, "it is read-only");
    case SQLITE_BUSY:
        return error_set(error, EBUSY, "another program holds a lock on it");
    case SQLITE_IOERR:
    case SQLITE_CANTOPEN:
        return error_set(error, errnum > 0 && errnum != EBADMSG ? errnum : EIO, "%m");
    case SQLITE_NOTADB:
        return error_set(error, EBADMSG, "it is not a history file");
    case SQLITE_CORRUPT:
        return error_set(error, EBADMSG, "it is damaged or cut short");
    default:
        return error_set(error, EBADMSG, "it is damaged: %s", sqlite3_errstr(sqlite3_errcode(db)));
    }
}

int sql_script(sqlite3 *db, const char *text, Error *error) {
    return sqlite3_exec(db, text, NULL, NULL, NULL) == SQLITE_OK ? 0 : sql_failure(db, error);
}

int sql_prepare(sqlite3 *db, const char *text, SqlNumbers numbers, sqlite3_stmt **ret, Error *error) {
    if (sqlite3_prepare_v2(db, text, -1, ret, NULL) != SQLITE_OK)
        return sql_failure(db, error);
    for (size_t i = 0; i < numbers.count; i++)
        sqlite3_bind_int64(*ret, (int)i + 1, numbers.items[i]);
    return 0;
}

int sql_step(sqlite3_stmt *statement, Error *error) {
    int code = sqlite3_step(statement);
    if (code != SQLITE_ROW && code != SQLITE_DONE)
        return sql_failure(sqlite3_db_handle(statement), error);
    return code == SQLITE_ROW;
}

int sql_change(sqlite3 *db, const char *text, SqlNumbers numbers, Error *error) {
    CLEANUP(sqlite3_finalize) sqlite3_stmt *statement = NULL;
    int r = sql_prepare(db, text, numbers, &statement, error);
    if (r >= 0)
        r = sql_step(statement, error);
    return r < 0 ? r : sqlite3_changes(db);
}

int sql_fetch(sqlite3 *db, const char *text, SqlNumbers numbers, int64_t *ret, Error *error) {
    CLEANUP(sqlite3_finalize) sqlite3_stmt *statement = NULL;
    int r = sql_prepare(db, text, numbers, &statement, error);
    if (r >= 0)
        r = sql_step(statement, error);
    for (int i = 0; r > 0 && i < sqlite3_column_count(statement); i++)
        ret[i] = sqlite3_column_int64(statement, i);
    return r;
}

int sql_page_bytes(sqlite3 *db, const char *pragma, uint64_t *ret, Error *error) {
    int64_t pages = 0, page_size = 0;
    int r = sql_fetch(db, pragma, SQL_NO_NUMBERS, &pages, error);
    if (r >= 0)
        r = sql_fetch(db, "PRAGMA page_size", SQL_NO_NUMBERS, &page_size, error);
    *ret = (uint64_t)(pages * page_size);
    return r;
}
