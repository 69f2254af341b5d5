#include "daemon/archiver/salvage.h"

#include "common/base/text.h"
#include "common/protocol/incident.h"
#include "common/protocol/varlink.h"
#include "daemon/archive/block.h"
#include "daemon/archive/disk.h"
#include "daemon/archive/measures-json.h"

enum {
    /* After so many failures in a row, the search for the next sound row takes ever longer strides. */
    SHORT_STRIDES = 256
};

/* Each returns 1 for a row that it has copied, and 0 for a bad one. The row's id is its last column. */
typedef int (*CopyRow)(sqlite3_stmt *row, sqlite3 *db, Error *error);

static int copy_run(sqlite3_stmt *row, sqlite3 *db, Error *error) {
    int64_t began_ns = sqlite3_column_int64(row, 0), id = sqlite3_column_int64(row, 1);
    if (id <= 0 || id > INT32_MAX || began_ns < EARLIEST_WALL_NS || began_ns > LATEST_WALL_NS)
        return 0;
    return history_file_put_run(db, id, began_ns, error);
}

static int copy_block(sqlite3_stmt *row, sqlite3 *db, Error *error) {
    CLEANUP(store_done) Store excerpt = {0};
    int64_t tier = sqlite3_column_int64(row, 1), has_run = 0;
    Block block = {sqlite3_column_int64(row, 0), (Tier)tier, sqlite3_column_int64(row, 2), sqlite3_column_int64(row, 3),
                   .data = sqlite3_column_blob(row, 4)};
    block.size = (size_t)sqlite3_column_bytes(row, 4);
    const Span span = {(uint64_t)block.start_ns, (uint64_t)block.end_ns};
    int r = sql_fetch(db, "SELECT 1 FROM runs WHERE id = ?", SQL_NUMBERS(block.run), &has_run, error);
    if (r <= 0)
        return r;
    if (tier < 0 || tier >= TIER_COUNT || block.start_ns < 0 || block.start_ns >= block.end_ns ||
        block.end_ns > LONGEST_RUN_NS ||
        block_unpack(block.data, block.size, block.tier, span, true, &excerpt, error) < 0)
        return 0;
    r = history_file_add_block(db, &block, error);
    return r < 0 ? r : 1;
}

static int copy_incident(sqlite3_stmt *row, sqlite3 *db, Error *error) {
    CLEANUP(json_decref) json_t *object = NULL;
    CLEANUP(incident_free) Incident *incident = NULL;
    if (history_file_read_json(row, &object, error) < 0 || incident_from_json(object, &incident, error) < 0)
        return 0;
    int r = history_file_put_incident(db, object, error);
    return r < 0 ? r : 1;
}

/* The daemon writes the other facts anew. */
static int copy_measures(sqlite3 *damaged, sqlite3 *db, Error *error) {
    CLEANUP(json_decref) json_t *array = NULL;
    CLEANUP(measures_done) Measures measures = {0};
    if (history_file_get_fact(damaged, "measures", &array, error) < 0 ||
        measures_from_json(array, &(Timeline){0}, &measures, error) < 0)
        return 0;
    return history_file_put_fact(db, "measures", array, error);
}

/* `select` gives the first row from an id on. */
static int copy_table(sqlite3 *damaged, const char *select, CopyRow copy, sqlite3 *db, Error *error) {
    int64_t id = 0, stride = 1;
    int copied = 0, failures = 0;
    while (id < INT64_MAX / 4) {
        CLEANUP(sqlite3_finalize) sqlite3_stmt *row = NULL;
        if (sql_prepare(damaged, select, SQL_NUMBERS(id), &row, error) < 0)
            break;
        int r = sql_step(row, error);
        if (r == 0)
            break;
        int64_t found_id = r > 0 ? sqlite3_column_int64(row, sqlite3_column_count(row) - 1) : -1;
        if (found_id < id || found_id >= INT64_MAX / 4) {
            id += stride;
            stride += ++failures > SHORT_STRIDES ? stride / 16 + 1 : 0;
            continue;
        }
        r = copy(row, db, error);
        if (r < 0)
            return r;
        copied += r;
        id = found_id + 1;
        stride = 1;
        failures = 0;
    }
    return copied;
}

int salvage(const char *path, sqlite3 *db, Error *error) {
    CLEANUP(sqlite3_close) sqlite3 *damaged = NULL;
    if (history_file_open(path, FILE_USE_SALVAGE, &damaged, error) < 0)
        return 0;
    int blocks = 0, r = sql_script(db, "BEGIN", error);
    if (r >= 0)
        r = copy_table(damaged, "SELECT began_ns, id FROM runs WHERE id >= ? ORDER BY id LIMIT 1", copy_run, db, error);
    if (r >= 0)
        r = blocks = copy_table(
            damaged, "SELECT run, tier, start_ns, end_ns, data, id FROM blocks WHERE id >= ? ORDER BY id LIMIT 1",
            copy_block, db, error);
    if (r >= 0)
        r = copy_table(damaged, "SELECT json, id FROM incidents WHERE id >= ? ORDER BY id LIMIT 1", copy_incident, db,
                       error);
    if (r >= 0)
        r = copy_measures(damaged, db, error);
    if (r >= 0)
        r = sql_script(db, "COMMIT", error);
    if (r < 0)
        sqlite3_exec(db, "ROLLBACK", NULL, NULL, NULL);
    return r < 0 ? r : blocks;
}
