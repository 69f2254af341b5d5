#include "daemon/archiver/prune.h"

enum {
    MINUTES_AT_ONCE = 256
};

typedef struct Minute {
    int64_t run, start_ns, end_ns;
} Minute;

/* By the pages in use, which is what the file needs. */
static int is_over(const Disk *disk, uint64_t goal, Error *error) {
    uint64_t all = 0, unused = 0;
    int r = sql_page_bytes(disk->db, "PRAGMA page_count", &all, error);
    if (r >= 0)
        r = sql_page_bytes(disk->db, "PRAGMA freelist_count", &unused, error);
    return r < 0 ? r : all - unused > goal;
}

static int delete_incidents_until(const Disk *disk, uint64_t until_ns, Error *error) {
    int64_t until_us = ((int64_t)until_ns + disk->wall_offset_ns) / (int64_t)NS_PER_US;
    return sql_change(disk->db, "DELETE FROM incidents WHERE end_us <= ?", SQL_NUMBERS(until_us), error);
}

static int delete_blocks_until(const Disk *disk, int64_t run, int64_t end_ns, Error *error) {
    return sql_change(disk->db, "DELETE FROM blocks WHERE tier IN (0, 1, 2) AND run = ? AND end_ns <= ?",
                      SQL_NUMBERS(run, end_ns), error);
}

static int forget_empty_runs(Disk *disk, Error *error) {
    int r = sql_change(disk->db,
                       "DELETE FROM runs WHERE id != ? AND NOT EXISTS"
                       " (SELECT 1 FROM blocks WHERE tier IN (0, 1, 2) AND run = runs.id)",
                       SQL_NUMBERS(disk->current.id), error);
    return r <= 0 ? r : disk_load_runs(disk, error);
}

int prune_by_age(Disk *disk, uint64_t until_ns, Error *error) {
    bool has_deleted = false;
    int r = delete_incidents_until(disk, until_ns, error);
    for (size_t i = 0; r >= 0 && i <= disk->placed_count; i++) {
        const Run *run = i < disk->placed_count ? &disk->runs[i] : &disk->current;
        if (run->span.start_ns >= until_ns)
            break;
        r = delete_blocks_until(disk, run->id, run_offset(run, until_ns), error);
        has_deleted |= r > 0;
    }
    if (r >= 0 && has_deleted)
        r = forget_empty_runs(disk, error);
    return r < 0 ? r : has_deleted;
}

/* The oldest that have blocks of the tier, and for seconds no samples. Returns how many. */
static int list_minutes(const Disk *disk, Tier tier, uint64_t recent_ns, Minute *minutes, Error *error) {
    CLEANUP(sqlite3_finalize) sqlite3_stmt *statement = NULL;
    int count = 0;
    int r = sql_prepare(disk->db,
                        "SELECT run, start_ns, end_ns FROM blocks AS m WHERE tier = 2 AND (run != ?2 OR end_ns < ?3)"
                        " AND EXISTS (SELECT 1 FROM blocks"
                        "  WHERE tier = ?1 AND run = m.run AND end_ns > m.start_ns AND end_ns <= m.end_ns)"
                        " AND (?1 = 0 OR coalesce((SELECT start_ns FROM blocks"
                        "  WHERE tier = 0 AND run = m.run AND end_ns > m.start_ns ORDER BY end_ns LIMIT 1), m.end_ns)"
                        "  >= m.end_ns)"
                        " ORDER BY run, end_ns",
                        SQL_NUMBERS(tier, disk->current.id, run_offset(&disk->current, recent_ns)), &statement, error);
    while (r >= 0 && count < MINUTES_AT_ONCE && (r = sql_step(statement, error)) > 0)
        minutes[count++] = (Minute){sqlite3_column_int64(statement, 0), sqlite3_column_int64(statement, 1),
                                    sqlite3_column_int64(statement, 2)};
    return r < 0 ? r : count;
}

/* Leaves minutes that had the tier with nothing finer. Returns 1 if the file is still over its goal. */
static int thin_minutes(const Disk *disk, Tier tier, uint64_t goal, uint64_t recent_ns, Error *error) {
    Minute minutes[MINUTES_AT_ONCE];
    for (int count; (count = list_minutes(disk, tier, recent_ns, minutes, error)) != 0;) {
        if (count < 0)
            return count;
        for (const Minute *minute = minutes; minute < minutes + count; minute++) {
            int r = sql_change(disk->db,
                               "DELETE FROM blocks WHERE tier IN (0, 1) AND run = ? AND end_ns > ? AND end_ns <= ?",
                               SQL_NUMBERS(minute->run, minute->start_ns, minute->end_ns), error);
            if (r == 0)
                return error_set(error, EBADMSG, "it is damaged: its index lists a block that it lacks");
            if (r < 0 || (r = is_over(disk, goal, error)) <= 0)
                return r;
        }
    }
    return 1;
}

/* Of the first run, its first minute or else all of it. Returns 0 when there is nothing left. */
static int delete_oldest(const Disk *disk, Error *error) {
    int64_t run_id = 0, end_ns = INT64_MAX;
    int r =
        sql_fetch(disk->db,
                  "SELECT id FROM runs WHERE EXISTS (SELECT 1 FROM blocks WHERE tier IN (0, 1, 2) AND run = runs.id)"
                  " ORDER BY id LIMIT 1",
                  SQL_NO_NUMBERS, &run_id, error);
    if (r <= 0)
        return r;
    r = sql_fetch(disk->db, "SELECT end_ns FROM blocks WHERE tier = 2 AND run = ? ORDER BY end_ns LIMIT 1",
                  SQL_NUMBERS(run_id), &end_ns, error);
    const Run *run = disk_run_by_id(disk, run_id);
    if (r >= 0 && run && (r > 0 || run != &disk->current))
        r = delete_incidents_until(disk, run_time(run, end_ns), error);
    return r < 0 ? r : delete_blocks_until(disk, run_id, end_ns, error);
}

int prune_by_size(Disk *disk, uint64_t limit, uint64_t incoming, uint64_t recent_ns, Error *error) {
    const uint64_t room = limit - MIN(incoming, limit);
    int r = is_over(disk, room, error);
    if (r <= 0)
        return r;
    /* A little more than is needed, as the search is what costs. */
    const uint64_t goal = room - room / 50;
    r = thin_minutes(disk, TIER_SECONDS, goal, recent_ns, error);
    if (r > 0)
        r = thin_minutes(disk, TIER_SAMPLES, goal, TIME_NEVER, error);
    if (r > 0)
        r = thin_minutes(disk, TIER_SECONDS, goal, TIME_NEVER, error);
    while (r > 0 && (r = delete_oldest(disk, error)) > 0)
        r = is_over(disk, goal, error);
    if (r >= 0)
        r = forget_empty_runs(disk, error);
    return r < 0 ? r : 1;
}
