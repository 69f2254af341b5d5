#include "daemon/control/export.h"

#include "common/base/base64.h"
#include "daemon/archive/block.h"
#include "daemon/archive/measures-json.h"

enum {
    /* About a millisecond on the loop. */
    PAGE_BYTES = 64 << 10
};

static const size_t ROWS_PER_BLOCK[TIER_COUNT] = {50, 6, 1};

typedef struct Page {
    ArchiveRead read;
    Tier tier;
    Span range;         /* What is left of it. */
    bool has_begun;     /* The range then starts where a block has ended. */
    uint64_t memory_ns; /* Memory has the tier from here on. */
    json_t *blocks;
    size_t bytes;
} Page;

static void free_page(ArchiveRead *read) {
    json_decref(((Page *)read)->blocks);
    free(read);
}

static int add_block(Page *page, uint64_t run_ns, int64_t wall_offset_ns, Span span, const void *data, size_t size) {
    CLEANUP(buffer_done) Buffer text = {0};
    buffer_append_base64(&text, data, size);
    if (text.failed)
        return -ENOMEM;
    page->blocks =
        json_push(page->blocks, json_pack("{sI sI sI ss}", "run_began_ns", (json_int_t)run_ns + wall_offset_ns,
                                          "start_ns", (json_int_t)(span.start_ns - run_ns), "end_ns",
                                          (json_int_t)(span.end_ns - run_ns), "data", buffer_text(&text)));
    page->bytes += size;
    return page->blocks ? 0 : -ENOMEM;
}

static void move_past(Page *page, Span span) {
    page->range.start_ns = span.end_ns;
    page->has_begun = true;
}

static bool wants(const Page *page, Span span) {
    if (page->has_begun && span.start_ns < page->range.start_ns)
        return false;
    /* A block of samples can reach across the start of a minute. */
    return page->tier == TIER_SAMPLES ||
           (span_middle(span) >= page->range.start_ns && span_middle(span) < page->range.end_ns);
}

static int add_from_disk(Page *page, const Disk *disk, const Run *run, BlockPlace place, Error *error) {
    CLEANUP(sqlite3_finalize) sqlite3_stmt *statement = NULL;
    int r = disk_read_block(disk, place.id, &statement, error);
    if (r < 0)
        return r;
    const void *data = sqlite3_column_blob(statement, 0);
    size_t size = (size_t)sqlite3_column_bytes(statement, 0);
    return add_block(page, run->span.start_ns, disk->wall_offset_ns, place.span, data, size) < 0
               ? error_no_memory(error)
               : 0;
}

static int read_disk(ArchiveRead *read, const Disk *disk, Error *error) {
    Page *page = (Page *)read;
    const uint64_t until_ns = MIN(page->memory_ns, page->range.end_ns);
    while (page->range.start_ns < until_ns && page->bytes < PAGE_BYTES) {
        const Run *run = disk_run_after(disk, page->range.start_ns);
        BlockPlace place;
        int r = run ? disk_find_block(disk, run, page->tier, page->range.start_ns, &place, error) : 0;
        if (r < 0)
            return r;
        if (r == 0 || place.span.start_ns >= until_ns) {
            page->range.start_ns = run && r == 0 ? MIN(run->span.end_ns, until_ns) : until_ns;
            continue;
        }
        r = wants(page, place.span) ? add_from_disk(page, disk, run, place, error) : 0;
        if (r < 0)
            return r;
        move_past(page, place.span);
    }
    return 0;
}

static int read_memory(Page *page, const Store *store, uint64_t started_ns) {
    const Timeline *timeline = &store->timeline;
    CLEANUP(buffer_done) Buffer raw = {0};
    CLEANUP(buffer_done) Buffer packed = {0};
    while (page->bytes < PAGE_BYTES && page->range.start_ns < page->range.end_ns) {
        RowRun run = {page->tier, timeline_search(timeline, page->tier, page->range.start_ns), 0};
        run.count =
            MIN(timeline_search(timeline, page->tier, page->range.end_ns) - run.first, ROWS_PER_BLOCK[run.tier]);
        if (run.count == 0) {
            page->range.start_ns = page->range.end_ns;
            break;
        }
        const Span span = timeline_run_span(timeline, run);
        buffer_clear(&raw);
        if (block_encode(store, run, &raw) < 0 || block_compress(&raw, &packed) < 0 ||
            add_block(page, started_ns, timeline->wall_offset_ns, span, packed.data, packed.length) < 0)
            return -ENOMEM;
        move_past(page, span);
    }
    return 0;
}

static bool finish_export(Session *session, const Service *service, Call *call) {
    Page *page = (Page *)session->read;
    const Store *store = service->store;
    if (page->read.is_running && !archive_is_slow(service->archive))
        return false;
    Error error;
    if (page->read.is_running && archive_refuse_as_slow(service->archive, &error) < 0)
        call_fail(call, "io.pmud.HistoryUnreadable", "%s", error.message);
    else if (page->read.result < 0)
        call_fail(call, "io.pmud.HistoryUnreadable", "%s", page->read.error.message);
    else if (read_memory(page, store, service_status(service)->started_ns) >= 0) {
        bool has_more = page->range.start_ns < page->range.end_ns;
        call->reply = json_pack("{so so so*}", "blocks", TAKE(page->blocks), "next",
                                has_more ? json_integer((json_int_t)page->range.start_ns) : json_null(), "measures",
                                has_more ? NULL : measures_to_json(&store->measures, &store->timeline));
    }
    archive_abandon_read(TAKE(session->read));
    return true;
}

/* It grows to whole minutes, so that the tiers nest as they do on disk. */
static int parse_page(Call *call, const Timeline *timeline, Page *page) {
    int64_t start_ns = 0, end_ns = 0;
    const json_t *tier = call_parameter(call, "tier"), *next = call_parameter(call, "next");
    if (call_wall_time(call, "start_us", &start_ns) < 0 || call_wall_time(call, "end_us", &end_ns) < 0)
        return -EINVAL;
    if (!json_is_integer(tier) || json_integer_value(tier) < 0 || json_integer_value(tier) >= TIER_COUNT)
        return call_fail_about(call, "org.varlink.service.InvalidParameter", "parameter", "tier");
    if (next && json_integer_value(next) <= 0)
        return call_fail_about(call, "org.varlink.service.InvalidParameter", "parameter", "next");
    page->tier = (Tier)json_integer_value(tier);
    uint64_t first_ns = MAX(MIN(timeline_time_of(timeline, start_ns), timeline->end_ns), NS_PER_MINUTE);
    uint64_t last_ns = MAX(MIN(timeline_time_of(timeline, end_ns), timeline->end_ns), 1) - 1;
    page->range = (Span){timeline_next_step(timeline, first_ns, NS_PER_MINUTE) - NS_PER_MINUTE,
                         timeline_next_step(timeline, last_ns, NS_PER_MINUTE)};
    page->has_begun = next != NULL;
    if (next)
        page->range.start_ns = (uint64_t)json_integer_value(next);
    page->memory_ns = timeline_oldest_in(timeline, page->tier);
    return 0;
}

void export_begin(Session *session, const Service *service, Call *call) {
    Page parsed = {.read = {.run = read_disk, .free = free_page}};
    if (parse_page(call, &service->store->timeline, &parsed) < 0)
        return;
    Page *page = malloc(sizeof(*page));
    session->read = (ArchiveRead *)page;
    if (!page)
        return;
    *page = parsed;
    page->blocks = json_array();
    if (service->archive && service->archive->holdings.oldest_ns != TIME_NEVER &&
        page->range.start_ns < page->memory_ns)
        archive_begin_read(service->archive, &page->read);
    session->finish = finish_export;
}
