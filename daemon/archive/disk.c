#include "daemon/archive/disk.h"

#include "common/base/array.h"

/* A clock that is this far behind an earlier run has not been set yet. */
#define LARGEST_SETBACK_NS ((int64_t)(24 * NS_PER_HOUR))

void disk_close(Disk *disk) {
    sqlite3_close(TAKE(disk->db));
    free(TAKE(disk->runs));
    disk->ended_count = disk->placed_count = 0;
}

static int add_run(Disk *disk, sqlite3_stmt *row, size_t *capacity, Error *error) {
    Run run = {.id = sqlite3_column_int64(row, 0), .began_ns = sqlite3_column_int64(row, 1)};
    int64_t length_ns = 0;
    for (Tier tier = 0; tier < TIER_COUNT; tier++)
        length_ns = MAX(length_ns, sqlite3_column_int64(row, 2 + (int)tier));
    if (run.began_ns < EARLIEST_WALL_NS || run.began_ns > LATEST_WALL_NS || length_ns > LONGEST_RUN_NS)
        return error_set(error, EBADMSG, "it is damaged: a run has an impossible time");
    if (length_ns == 0)
        return 0;
    if (disk->ended_count == *capacity) {
        if (!ARRAY_GROW(disk->runs, *capacity, 2 * *capacity + 8))
            return error_no_memory(error);
        *capacity = 2 * *capacity + 8;
    }
    run.length_ns = (uint64_t)length_ns;
    disk->runs[disk->ended_count++] = run;
    return 0;
}

int disk_load_runs(Disk *disk, Error *error) {
    CLEANUP(sqlite3_finalize) sqlite3_stmt *statement = NULL;
    size_t capacity = 0;
    free(TAKE(disk->runs));
    disk->ended_count = 0;
    int r = sql_prepare(disk->db,
                        "SELECT id, began_ns, (SELECT max(end_ns) FROM blocks WHERE tier = 0 AND run = runs.id),"
                        " (SELECT max(end_ns) FROM blocks WHERE tier = 1 AND run = runs.id),"
                        " (SELECT max(end_ns) FROM blocks WHERE tier = 2 AND run = runs.id)"
                        " FROM runs WHERE id != ? ORDER BY began_ns, id",
                        SQL_NUMBERS(disk->current.id), &statement, error);
    while (r >= 0 && (r = sql_step(statement, error)) > 0)
        r = add_run(disk, statement, &capacity, error);
    disk_place_runs(disk, disk->wall_offset_ns);
    return r;
}

void disk_place_runs(Disk *disk, int64_t wall_offset_ns) {
    Run *current = &disk->current;
    disk->wall_offset_ns = wall_offset_ns;
    disk->placed_count = disk->ended_count;
    int64_t next_ns = INT64_MAX;
    if (current->id != 0) {
        next_ns = current->began_ns = (int64_t)current->span.start_ns + wall_offset_ns;
        current->length_ns = LONGEST_RUN_NS;
        current->span.end_ns = TIME_NEVER;
        while (disk->placed_count > 0 && disk->runs[disk->placed_count - 1].began_ns - LARGEST_SETBACK_NS > next_ns)
            disk->placed_count--;
    }
    for (size_t i = disk->placed_count; i-- > 0;) {
        Run *run = &disk->runs[i];
        next_ns = MIN(run->began_ns, next_ns - (int64_t)run->length_ns);
        /* Only a made-up file has more history than fits. */
        if (next_ns < EARLIEST_WALL_NS) {
            next_ns = EARLIEST_WALL_NS;
            run->length_ns = 0;
        }
        run->span.start_ns = (uint64_t)next_ns - (uint64_t)wall_offset_ns;
        run->span.end_ns = run->span.start_ns + run->length_ns;
    }
}

const Run *disk_run_after(const Disk *disk, uint64_t time_ns) {
    size_t low = 0, high = disk->placed_count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (disk->runs[middle].span.end_ns <= time_ns)
            low = middle + 1;
        else
            high = middle;
    }
    if (low < disk->placed_count)
        return &disk->runs[low];
    return disk->current.id != 0 && time_ns < TIME_NEVER ? &disk->current : NULL;
}

const Run *disk_run_by_id(const Disk *disk, int64_t id) {
    if (id == disk->current.id && id != 0)
        return &disk->current;
    for (size_t i = disk->placed_count; i-- > 0;)
        if (disk->runs[i].id == id)
            return &disk->runs[i];
    return NULL;
}

int disk_find_block(const Disk *disk, const Run *run, Tier tier, uint64_t time_ns, BlockPlace *ret, Error *error) {
    int64_t row[3] = {0}, after_ns = run_offset(run, time_ns);
    int r = sql_fetch(disk->db,
                      "SELECT id, start_ns, end_ns FROM blocks WHERE tier = ? AND run = ? AND end_ns > ?"
                      " ORDER BY end_ns LIMIT 1",
                      SQL_NUMBERS(tier, run->id, after_ns), row, error);
    if (r <= 0)
        return r;
    if (row[1] < 0 || row[1] >= row[2] || row[2] <= after_ns || row[2] > LONGEST_RUN_NS)
        return error_set(error, EBADMSG, "it is damaged: a block has an impossible time");
    /* A daemon may have added it since the runs were read. */
    if ((uint64_t)row[2] > run->length_ns)
        return 0;
    *ret = (BlockPlace){row[0], {run_time(run, row[1]), run_time(run, row[2])}};
    return 1;
}

int disk_read_block(const Disk *disk, int64_t id, sqlite3_stmt **ret, Error *error) {
    int r = sql_prepare(disk->db, "SELECT data FROM blocks WHERE id = ?", SQL_NUMBERS(id), ret, error);
    if (r >= 0)
        r = sql_step(*ret, error);
    return r == 0 ? error_set(error, EBADMSG, "it is damaged: a block is missing") : r;
}
