#include "daemon/query/cursor.h"

struct Lookup {
    ArchiveRead read;
    LookupWish wish;
    LookupAnswer answer;
};

static const LookupAnswer NOTHING_ON_DISK = {.span = {0, TIME_NEVER}};

static int run_lookup(ArchiveRead *read, const Disk *disk, Error *error) {
    Lookup *lookup = (Lookup *)read;
    return disk_look_up(disk, &lookup->wish, &lookup->answer, error);
}

static void free_lookup(ArchiveRead *read) {
    store_done(&((Lookup *)read)->answer.excerpt);
    free(read);
}

void cursor_done(Cursor *cursor) {
    if (cursor->lookup)
        archive_abandon_read(&TAKE(cursor->lookup)->read);
}

void cursor_rewind(Cursor *cursor) {
    cursor_done(cursor);
    cursor->has_moved = false;
    cursor->skipped_ns = 0;
}

/* The finest tier that reaches back so far, or TIER_COUNT. */
static Tier tier_in_memory(const Timeline *timeline, uint64_t time_ns) {
    Tier tier = 0;
    while (tier < TIER_COUNT && timeline_oldest_in(timeline, tier) > time_ns)
        tier++;
    return tier;
}

static int find_row(const Store *store, Span range, uint64_t step_ns, uint64_t until_ns, Found *ret) {
    *ret = (Found){.store = store, .until_ns = until_ns};
    const Span *row = timeline_find(&store->timeline, range, step_ns, &ret->run);
    if (row)
        ret->span = *row;
    return row != NULL;
}

/* Whether memory's next row is as good as anything on disk. */
static bool memory_suffices(const Cursor *cursor, const Store *live, Span range, uint64_t step_ns, Found *ret) {
    Tier tier = tier_in_memory(&live->timeline, range.start_ns);
    if (tier == TIER_COUNT || !find_row(live, range, step_ns, TIME_NEVER, ret))
        return false;
    if (tier == TIER_SAMPLES ||
        (tier == TIER_SECONDS && spans_last_end(&cursor->archive->holdings.samples) <= range.start_ns))
        return !cursor->has_moved || ret->span.start_ns == range.start_ns;
    ret->until_ns = whole_rows_until(ret->run.tier, range);
    return tier_fits_step(ret->run.tier, step_ns) && ret->span.start_ns == range.start_ns &&
           ret->span.end_ns <= range.end_ns;
}

static bool answers(const Lookup *lookup, const LookupWish *wish) {
    const LookupAnswer *answer = &lookup->answer;
    /* Memory may have let go of what the question relied on. */
    if (!answer->has_excerpt && lookup->wish.finer_than < wish->finer_than)
        return false;
    return answer->span.start_ns <= wish->range.start_ns && wish->range.start_ns < answer->span.end_ns;
}

static int await_answer(Cursor *cursor, const LookupWish *wish, const LookupAnswer **ret, Error *error) {
    if (!cursor->lookup && !(cursor->lookup = calloc(1, sizeof(Lookup))))
        return error_no_memory(error);
    Lookup *lookup = cursor->lookup;
    ArchiveRead *read = &lookup->read;
    read->run = run_lookup;
    read->free = free_lookup;
    if (!read->is_running && read->result >= 0 && !answers(lookup, wish)) {
        lookup->wish = *wish;
        archive_begin_read(cursor->archive, read);
    }
    if (read->is_running && !archive_is_slow(cursor->archive))
        return -EAGAIN;
    if (read->is_running || read->result < 0) {
        /* Coarser rows are right all the same. */
        *ret = &NOTHING_ON_DISK;
        if (wish->finer_than < TIER_COUNT)
            return 0;
        if (read->is_running)
            return archive_refuse_as_slow(cursor->archive, error);
        *error = read->error;
        return read->result;
    }
    *ret = &lookup->answer;
    return 0;
}

/* Gives the store's row, or a hole up to where a row may begin. A row that began earlier would count twice. */
static int row_or_hole(const Cursor *cursor, const Store *store, Span range, uint64_t step_ns, uint64_t until_ns,
                       Found *ret) {
    uint64_t edge_ns = MIN(until_ns, store->timeline.end_ns);
    if (find_row(store, range, step_ns, until_ns, ret)) {
        bool begins_right = cursor->has_moved ? ret->span.start_ns == range.start_ns : ret->span.start_ns < until_ns;
        if (begins_right)
            return 1;
        edge_ns = MIN(edge_ns, ret->span.start_ns > range.start_ns ? ret->span.start_ns : ret->span.end_ns);
    } else if (edge_ns >= range.end_ns || edge_ns <= range.start_ns) {
        return 0;
    }
    *ret = (Found){.span = {range.start_ns, edge_ns}, .hole = GAP_DROPPED};
    return 1;
}

static int find_with_archive(Cursor *cursor, const Store *live, Span range, uint64_t step_ns, Found *ret,
                             Error *error) {
    for (;;) {
        range.start_ns = MAX(range.start_ns, cursor->skipped_ns);
        if (range.start_ns >= MIN(range.end_ns, live->timeline.end_ns))
            return 0;
        if (memory_suffices(cursor, live, range, step_ns, ret))
            return 1;
        const LookupWish wish = {range, step_ns, tier_in_memory(&live->timeline, range.start_ns), cursor->with_targets};
        const LookupAnswer *answer = &NOTHING_ON_DISK;
        int r = wish.finer_than == TIER_SAMPLES ? 0 : await_answer(cursor, &wish, &answer, error);
        if (r < 0)
            return r;
        if (!answer->has_excerpt && wish.finer_than == TIER_COUNT) {
            uint64_t end_ns = MIN(answer->span.end_ns, timeline_oldest(&live->timeline));
            *ret = (Found){.span = {range.start_ns, end_ns}, .hole = gap_worse(answer->gap, GAP_DROPPED)};
            return 1;
        }
        r = row_or_hole(cursor, answer->has_excerpt ? &answer->excerpt : live, range, step_ns, answer->span.end_ns,
                        ret);
        if (r == 0 || ret->hole == GAP_NONE || cursor->has_moved)
            return r;
        /* The range begins in the second half of a row. */
        cursor->skipped_ns = ret->span.end_ns;
    }
}

int cursor_find(Cursor *cursor, const Store *live, Span range, uint64_t step_ns, Found *ret, Error *error) {
    if (!cursor->archive || cursor->archive->holdings.oldest_ns == TIME_NEVER)
        return find_row(live, range, step_ns, TIME_NEVER, ret);
    if (!cursor->has_moved)
        range.start_ns = MAX(range.start_ns, store_oldest(live));
    int r = find_with_archive(cursor, live, range, step_ns, ret, error);
    if (r > 0 && ret->hole != GAP_NONE)
        ret->span.end_ns = MIN(ret->span.end_ns, range.end_ns);
    return r;
}
