#include "clients/pmctl/commands/top/feed.h"

#include "common/base/text.h"

static const int64_t SEARCH_EVERY_US = 2 * US_PER_SECOND;
/* The daemon's start, by the wall clock, moves by more than this only when that clock is stepped. */
static const int64_t CLOCK_STEP_US = 20 * US_PER_MS;

static void burst_search_done(BurstSearch *search) {
    free(search->wanted);
    findings_done(&search->found);
    *search = (BurstSearch){0};
}

static void forget(LiveFeed *feed) {
    window_done(&feed->machine_columns);
    window_done(&feed->machine_focus);
    window_done(&feed->heatmap);
    window_done(&feed->table);
    burst_search_done(&feed->bursts);
}

void feed_done(LiveFeed *feed) {
    forget(feed);
    connection_close(&feed->connection);
    daemon_status_done(&feed->status);
}

/* Only a lack of memory ends top. After any other failure the connection is closed, and the next status opens it anew.
 */
static int note_outcome(LiveFeed *feed, int r, const Error *error) {
    feed->slow = r == -ECANCELED;
    if (r >= 0 || r == -ENOMEM)
        return r;
    connection_close(&feed->connection);
    if (r != -ECANCELED) {
        feed->lost = true;
        feed->trouble = *error;
    }
    return 0;
}

static int reconnect(LiveFeed *feed, Error *error) {
    int r = feed->connection.fd < 0 ? connection_open(&feed->connection, feed->path, error) : 0;
    feed->connection.cancel_fd = feed->cancel_fd;
    return r;
}

int feed_update_status(LiveFeed *feed) {
    int64_t pid = feed->status.pid, started_us = feed->status.started_us;
    size_t notices = feed->status.notices.count;
    bool was_open = feed->connection.fd >= 0;
    Error error;
    int r = reconnect(feed, &error);
    if (r >= 0)
        r = daemon_status_ask(&feed->status, &feed->connection, &error);
    /* The daemon may have dropped an idle connection, as while we were suspended. */
    if (r == -ECONNRESET && was_open) {
        connection_close(&feed->connection);
        return feed_update_status(feed);
    }
    if (r >= 0)
        feed->lost = false;
    if (feed->status.notices.count != notices || feed->status.now_us < feed->notices_changed_us)
        feed->notices_changed_us = feed->status.now_us;
    if (feed->status.pid != pid || llabs(feed->status.started_us - started_us) > CLOCK_STEP_US)
        forget(feed);
    return note_outcome(feed, r, &error);
}

int feed_aim_bursts(LiveFeed *feed, const FrameQuery *query, bool is_narrowed, bool live) {
    BurstSearch *search = &feed->bursts;
    search->query = *query;
    if (query->series.count == 0)
        return 0;
    CLEANUP(buffer_done) Buffer wanted = {0};
    query_describe(query, &wanted);
    buffer_printf(&wanted, "%jd %jd", (intmax_t)(query->end_us - query->start_us), live ? 0 : (intmax_t)query->end_us);
    if (wanted.failed)
        return -ENOMEM;
    if (!search->wanted || !text_equal(search->wanted, buffer_text(&wanted))) {
        burst_search_done(search);
        *search = (BurstSearch){.query = *query, .wanted = TAKE(wanted.data)};
    }
    search->is_narrowed = is_narrowed;
    return 0;
}

static int search_bursts(LiveFeed *feed, Error *error) {
    BurstSearch *search = &feed->bursts;
    FrameQuery query = search->query;
    query.start_us = MAX(query.start_us, feed->status.oldest_us);
    query.end_us = MIN(query.end_us, feed->status.now_us);
    bool stale = query.end_us > search->done_until_us && feed->status.now_us >= search->done_at_us + SEARCH_EVERY_US;
    if (query.series.count == 0 || !stale)
        return 0;

    CLEANUP(findings_done) Findings found = {0};
    int r = findings_fetch(&found, &feed->connection, query.start_us, query.end_us, error);
    if (r < 0)
        return r;
    if (findings_gather(&found, search->is_narrowed ? incident_fits_query : NULL, &query) < 0)
        return error_no_memory(error);
    Findings old = search->found;
    search->found = found;
    found = old;
    search->done_at_us = feed->status.now_us;
    /* A step is found some time after it began, and grows while it lasts. */
    search->done_until_us = MIN(query.end_us, feed->status.now_us - US_PER_HOUR);
    return 0;
}

int feed_fill(LiveFeed *feed) {
    if (feed->lost || feed->connection.fd < 0)
        return 0;
    Window *const windows[] = {&feed->machine_columns, &feed->machine_focus, &feed->heatmap, &feed->table};
    Error error;
    int r = reconnect(feed, &error);
    for (size_t i = 0; r >= 0 && i < ELEMENTS(windows); i++)
        r = window_fill(windows[i], &feed->connection, &feed->status, &error);
    if (r >= 0)
        r = search_bursts(feed, &error);
    return note_outcome(feed, r, &error);
}

Horizon feed_horizon(const LiveFeed *feed) {
    return (Horizon){feed->status.oldest_us, feed->status.now_us, feed->status.interval_us};
}
