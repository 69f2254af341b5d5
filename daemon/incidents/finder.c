#include "daemon/incidents/finder.h"

#include "daemon/incidents/routine.h"
#include "daemon/incidents/steps.h"

/* By then an hourly job has run three times. */
#define LEARNING_NS (3 * NS_PER_HOUR + 15 * NS_PER_MINUTE)

enum {
    ROWS_PER_EXPIRY = 600
};

struct Finder {
    Incidents *incidents;
    Watch watch;
    Bursts bursts;
    Steps steps;
    uint64_t next_row; /* Of seconds. */
    uint64_t started_ns;
    bool has_reviewed;
    int64_t wall_offset_ns;
    uint64_t counted_generation; /* Of the measures that have their IncidentCount. */
};

int finder_new(const Store *store, Incidents *incidents, Finder **ret) {
    Finder *finder = calloc(1, sizeof(*finder));
    if (!finder)
        return -ENOMEM;
    finder->incidents = incidents;
    finder->watch.reader.store = store;
    finder->next_row = store->timeline.spans[TIER_SECONDS].next;
    finder->started_ns = store->timeline.end_ns;
    finder->wall_offset_ns = store->timeline.wall_offset_ns;
    *ret = finder;
    finder_advance(finder);
    return 0;
}

void finder_free(Finder *finder) {
    if (!finder)
        return;
    bursts_done(&finder->bursts, finder->incidents);
    steps_done(&finder->steps, finder->incidents);
    watch_done(&finder->watch);
    free(finder);
}

static int follow_store(Finder *finder) {
    Watch *watch = &finder->watch;
    int r = watch_follow(watch);
    if (r < 0 || finder->counted_generation == watch->measures_generation)
        return r;
    LIST_EACH(subject, watch->subjects.list)
        if (incidents_begin_counting(finder->incidents, subject->name, subject->is_rate) < 0)
            return -ENOMEM;
    finder->counted_generation = watch->measures_generation;
    return 0;
}

static void examine(Finder *finder, uint64_t row) {
    const Timeline *timeline = &finder->watch.reader.store->timeline;
    Incidents *incidents = finder->incidents;
    watch_learn(&finder->watch, row);
    bursts_advance(&finder->bursts, &finder->watch, incidents, row);
    steps_advance(&finder->steps, &finder->bursts, &finder->watch, incidents, row);
    incidents->examined_until_us = timeline_wall_us(timeline, timeline_kept_span(timeline, TIER_SECONDS, row).end_ns);
    if (!finder->has_reviewed && timeline->end_ns - finder->started_ns > LEARNING_NS) {
        routine_review(incidents, &finder->watch, timeline_wall_us(timeline, finder->started_ns));
        finder->has_reviewed = true;
    }
    if (row % ROWS_PER_EXPIRY == 0)
        incidents_expire(incidents, incidents->examined_until_us);
}

void finder_advance(Finder *finder) {
    const Store *store = finder->watch.reader.store;
    const Ring *rows = &store->timeline.spans[TIER_SECONDS];
    if (finder->wall_offset_ns != store->timeline.wall_offset_ns) {
        incidents_move(finder->incidents,
                       (store->timeline.wall_offset_ns - finder->wall_offset_ns) / (int64_t)NS_PER_US);
        finder->wall_offset_ns = store->timeline.wall_offset_ns;
    }
    if (finder->next_row == rows->next && finder->counted_generation == store->measures_generation)
        return;

    bool can_read = follow_store(finder) >= 0;
    for (uint64_t row = MAX(finder->next_row, rows->first); can_read && row < rows->next; row++)
        examine(finder, row);
    finder->next_row = rows->next;
}
