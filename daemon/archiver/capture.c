#include "daemon/archiver/capture.h"

/* A row of seconds is made 2.3 s after its end at the latest, and this runs once a second. So a kill loses under 10 s.
 */
#define COMMIT_AFTER_NS (5500 * NS_PER_MS)
/* With a longer interval, samples wait too long to be merged. */
#define TAIL_ABOVE_INTERVAL_NS (250 * NS_PER_MS)
#define AROUND_INCIDENT_NS (5 * NS_PER_SECOND)
/* A step can last an hour, and its samples would push out those of all other incidents. */
#define LONGEST_SAMPLED_NS (5 * NS_PER_MINUTE)

enum {
    SECONDS_PER_BLOCK = 6,
    SAMPLED_SECONDS_PER_BLOCK = 5,
};

static Span span_of(const Timeline *timeline, Tier tier, uint64_t row) {
    return timeline_run_span(timeline, (RowRun){tier, row, 1});
}

/* Rows that have left the store before they were taken are lost. */
static RowRun untaken(const Capture *capture, const Timeline *timeline, Tier tier) {
    uint64_t first = MAX(capture->next_row[tier], timeline->spans[tier].first);
    return (RowRun){tier, first, (size_t)(timeline->spans[tier].next - first)};
}

static bool take(Capture *capture, const Store *store, RowRun run, Batch *batch) {
    if (run.count == 0 || batch_add_rows(batch, store, run, false) < 0)
        return false;
    capture->next_row[run.tier] = run.first + run.count;
    return true;
}

static bool take_minute(Capture *capture, const Store *store, Batch *batch) {
    RowRun run = untaken(capture, &store->timeline, TIER_MINUTES);
    run.count = MIN(run.count, 1);
    return take(capture, store, run, batch);
}

static bool take_seconds(Capture *capture, const Store *store, Batch *batch) {
    const Timeline *timeline = &store->timeline;
    RowRun all = untaken(capture, timeline, TIER_SECONDS), run = {TIER_SECONDS, all.first, 0};
    if (all.count == 0)
        return false;
    uint64_t minute_end_ns =
        timeline_next_step(timeline, span_middle(span_of(timeline, TIER_SECONDS, all.first)), NS_PER_MINUTE);
    while (run.count < MIN(all.count, SECONDS_PER_BLOCK) &&
           span_middle(span_of(timeline, TIER_SECONDS, run.first + run.count)) < minute_end_ns)
        run.count++;
    return take(capture, store, run, batch);
}

/* Marks the rows of seconds from `first` on that meet the time around `span`. */
static void want(const Timeline *timeline, Span span, uint64_t first, bool *is_wanted) {
    span = (Span){span.start_ns - MIN(AROUND_INCIDENT_NS, span.start_ns), span.end_ns + AROUND_INCIDENT_NS};
    for (uint64_t row = first; row < timeline->spans[TIER_SECONDS].next; row++)
        is_wanted[row - first] |= span_ns(span_intersect(span, span_of(timeline, TIER_SECONDS, row))) > 0;
}

static void want_incidents(const Timeline *timeline, const Incidents *incidents, uint64_t first, bool *is_wanted) {
    const int64_t from_us =
        timeline_wall_us(timeline, span_of(timeline, TIER_SECONDS, first).start_ns - AROUND_INCIDENT_NS);
    INCIDENTS_EACH(incident, incidents) {
        bool is_recent =
            incident->id > incidents->restored_until_id && (incident->ongoing || incident->end_us > from_us);
        if (!is_recent || incident->routine || incident->part_of)
            continue;
        uint64_t start_ns = timeline_time_of(timeline, incident->start_us * (int64_t)NS_PER_US);
        uint64_t end_ns = timeline_time_of(timeline, incident->end_us * (int64_t)NS_PER_US);
        if (incident->ongoing)
            end_ns = timeline->end_ns;
        else
            want(timeline, (Span){end_ns, end_ns}, first, is_wanted);
        want(timeline, (Span){start_ns, MIN(end_ns, start_ns + LONGEST_SAMPLED_NS)}, first, is_wanted);
    }
}

/* The first row of seconds that has all its samples, and is within reach. */
static uint64_t first_with_samples(const Timeline *timeline) {
    const uint64_t next = timeline->spans[TIER_SECONDS].next, oldest_ns = timeline_oldest_in(timeline, TIER_SAMPLES);
    uint64_t row = MAX(timeline_search(timeline, TIER_SECONDS, oldest_ns), next - MIN(next, SAMPLED_REACH));
    return row < next && span_of(timeline, TIER_SECONDS, row).start_ns < oldest_ns ? row + 1 : row;
}

static bool take_samples(Capture *capture, const Store *store, const Incidents *incidents, Batch *batch) {
    const Timeline *timeline = &store->timeline;
    const uint64_t first = first_with_samples(timeline), next = timeline->spans[TIER_SECONDS].next;
    bool is_wanted[SAMPLED_REACH] = {0};
    if (first < next)
        want_incidents(timeline, incidents, first, is_wanted);
    RowRun seconds = {TIER_SECONDS, first, 0};
    for (uint64_t row = first; row < next && seconds.count < SAMPLED_SECONDS_PER_BLOCK; row++) {
        if (is_wanted[row - first] && capture->sampled[row % SAMPLED_REACH] != row + 1)
            seconds.count++;
        else if (seconds.count == 0)
            seconds.first++;
        else
            break;
    }
    if (seconds.count == 0)
        return false;

    const Span span = timeline_run_span(timeline, seconds);
    RowRun run = {TIER_SAMPLES, timeline_search(timeline, TIER_SAMPLES, span.start_ns), 0};
    run.count = timeline_search(timeline, TIER_SAMPLES, span.end_ns) - run.first;
    if (run.count == 0 || batch_add_rows(batch, store, run, false) < 0)
        return false;
    for (uint64_t row = seconds.first; row < seconds.first + seconds.count; row++)
        capture->sampled[row % SAMPLED_REACH] = row + 1;
    return true;
}

static void take_tail(const Store *store, Batch *batch) {
    const uint64_t first = store->timeline.unmerged[TIER_SAMPLES], next = store->timeline.spans[TIER_SAMPLES].next;
    if (first < next)
        batch_add_rows(batch, store, (RowRun){TIER_SAMPLES, first, (size_t)(next - first)}, true);
}

bool capture_rows(Capture *capture, const Store *store, const Incidents *incidents, uint64_t interval_ns, bool is_last,
                  Batch *batch) {
    const Timeline *timeline = &store->timeline;
    const RowRun seconds = untaken(capture, timeline, TIER_SECONDS);
    const bool has_tail = is_last || interval_ns > TAIL_ABOVE_INTERVAL_NS;
    if (capture->until_ns == 0)
        capture->until_ns = timeline_oldest(timeline);
    uint64_t end_ns = seconds.count > 0 ? timeline_run_span(timeline, seconds).end_ns : capture->until_ns;
    if (has_tail)
        end_ns = timeline->end_ns;

    while (take_samples(capture, store, incidents, batch) && is_last)
        continue;
    if (!is_last && end_ns < capture->until_ns + COMMIT_AFTER_NS)
        return false;
    /* Two, as the end of a minute can cut a block short. More wait only after the disk has failed. */
    for (int blocks = 0; (blocks < 2 || is_last) && take_seconds(capture, store, batch); blocks++)
        continue;
    while (take_minute(capture, store, batch) && is_last)
        continue;
    if (has_tail)
        take_tail(store, batch);
    if (untaken(capture, timeline, TIER_SECONDS).count == 0 && untaken(capture, timeline, TIER_MINUTES).count == 0)
        capture->until_ns = end_ns;
    return true;
}
