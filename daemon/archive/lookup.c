#include "daemon/archive/lookup.h"

#include "daemon/archive/block.h"

static int unpack(const Disk *disk, Tier tier, BlockPlace place, bool with_targets, Store *excerpt, Error *error) {
    CLEANUP(sqlite3_finalize) sqlite3_stmt *statement = NULL;
    store_done(excerpt);
    int r = disk_read_block(disk, place.id, &statement, error);
    if (r < 0)
        return r;
    const void *data = sqlite3_column_blob(statement, 0);
    size_t size = (size_t)sqlite3_column_bytes(statement, 0);
    return block_unpack(data, size, tier, place.span, with_targets, excerpt, error);
}

static bool covers(BlockPlace place, uint64_t time_ns) {
    return place.span.start_ns <= time_ns;
}

/* The row that begins just with the range and ends within it, or NULL. */
static const Span *first_whole_row(const Store *excerpt, Tier tier, Span range) {
    const Span *row =
        timeline_span(&excerpt->timeline, tier, timeline_search(&excerpt->timeline, tier, range.start_ns));
    return row && row->start_ns == range.start_ns && row->end_ns <= range.end_ns ? row : NULL;
}

/* `next` has the first block of each tier that ends after the start of the range. */
static int choose(const Disk *disk, const LookupWish *wish, const BlockPlace *next, LookupAnswer *answer,
                  Error *error) {
    const uint64_t time_ns = wish->range.start_ns;
    for (Tier tier = wish->finer_than; tier-- > 0;) {
        if (!covers(next[tier], time_ns))
            continue;
        uint64_t finer_from_ns = TIME_NEVER;
        for (Tier finer = 0; finer < tier; finer++)
            finer_from_ns = MIN(finer_from_ns, next[finer].span.start_ns);
        bool fits = tier_fits_step(tier, wish->step_ns), has_finer = finer_from_ns <= time_ns;
        if (has_finer && !fits)
            continue;

        int r = unpack(disk, tier, next[tier], wish->with_targets, &answer->excerpt, error);
        if (r < 0)
            return r;
        const Span *whole = fits ? first_whole_row(&answer->excerpt, tier, wish->range) : NULL;
        if (has_finer && !whole)
            continue;
        uint64_t until_ns = whole ? MAX(whole->end_ns, whole_rows_until(tier, wish->range)) : finer_from_ns;
        answer->span.end_ns = MIN(next[tier].span.end_ns, until_ns);
        answer->has_excerpt = true;
        break;
    }
    return 0;
}

int disk_look_up(const Disk *disk, const LookupWish *wish, LookupAnswer *answer, Error *error) {
    const uint64_t time_ns = wish->range.start_ns;
    const Run *run = disk_run_after(disk, time_ns);
    store_done(&answer->excerpt);
    *answer = (LookupAnswer){.span = {time_ns, TIME_NEVER}};
    if (!run)
        return 0;
    bool is_before_run = time_ns < run->span.start_ns;
    answer->gap = is_before_run ? GAP_DOWN : GAP_DROPPED;
    answer->span.end_ns = is_before_run ? run->span.start_ns : run->span.end_ns;
    if (is_before_run)
        return 0;

    BlockPlace next[TIER_COUNT];
    for (Tier tier = 0; tier < TIER_COUNT; tier++) {
        next[tier] = (BlockPlace){.span = {TIME_NEVER, TIME_NEVER}};
        int r = tier < wish->finer_than ? disk_find_block(disk, run, tier, time_ns, &next[tier], error) : 0;
        if (r < 0)
            return r;
        answer->span.end_ns = MIN(answer->span.end_ns, next[tier].span.start_ns);
    }
    return choose(disk, wish, next, answer, error);
}
