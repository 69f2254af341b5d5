#include "daemon/archive/holdings.h"

enum {
    MOST_SAMPLE_BLOCKS = 10000
};

int holdings_find_size(const Disk *disk, Holdings *holdings, Error *error) {
    return sql_page_bytes(disk->db, "PRAGMA page_count", &holdings->bytes, error);
}

static int find_oldest(const Disk *disk, uint64_t *ret, Error *error) {
    const Run *run = disk_run_after(disk, 0);
    *ret = TIME_NEVER;
    for (Tier tier = 0; run && tier < TIER_COUNT; tier++) {
        BlockPlace place;
        int r = disk_find_block(disk, run, tier, 0, &place, error);
        if (r < 0)
            return r;
        if (r > 0)
            *ret = MIN(*ret, place.span.start_ns);
    }
    return 0;
}

int holdings_find_reach(const Disk *disk, Holdings *holdings, Error *error) {
    int64_t minute[2] = {0};
    int r = find_oldest(disk, &holdings->oldest_ns, error);
    if (r >= 0)
        r = sql_fetch(disk->db,
                      "SELECT run, end_ns FROM blocks AS m WHERE tier = 2 AND NOT EXISTS (SELECT 1 FROM blocks"
                      " WHERE tier = 1 AND run = m.run AND end_ns > m.start_ns AND end_ns <= m.end_ns)"
                      " ORDER BY run DESC, end_ns DESC LIMIT 1",
                      SQL_NO_NUMBERS, minute, error);
    const Run *run = r > 0 ? disk_run_by_id(disk, minute[0]) : NULL;
    holdings->seconds_from_ns = run ? run_time(run, minute[1]) : holdings->oldest_ns;
    return r;
}

static int compare_spans(const void *left, const void *right) {
    const Span *a = left, *b = right;
    return (a->start_ns > b->start_ns) - (a->start_ns < b->start_ns);
}

int holdings_find_samples(const Disk *disk, Holdings *holdings, Error *error) {
    CLEANUP(sqlite3_finalize) sqlite3_stmt *statement = NULL;
    Span found[MAX_SAMPLE_SPANS];
    size_t count = 0;
    int r = sql_prepare(
        disk->db, "SELECT run, start_ns, end_ns FROM blocks WHERE tier = 0 ORDER BY run DESC, end_ns DESC LIMIT ?",
        SQL_NUMBERS(MOST_SAMPLE_BLOCKS), &statement, error);
    while (r >= 0 && count < MAX_SAMPLE_SPANS && (r = sql_step(statement, error)) > 0) {
        const Run *run = disk_run_by_id(disk, sqlite3_column_int64(statement, 0));
        if (!run)
            continue;
        Span span = {run_time(run, sqlite3_column_int64(statement, 1)),
                     run_time(run, sqlite3_column_int64(statement, 2))};
        if (count > 0 && found[count - 1].start_ns == span.end_ns)
            found[count - 1].start_ns = span.start_ns;
        else
            found[count++] = span;
    }
    qsort(found, count, sizeof(Span), compare_spans);
    holdings->samples.count = 0;
    for (size_t i = 0; i < count; i++)
        spans_add(&holdings->samples, found[i]);
    return r;
}
