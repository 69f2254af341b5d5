#include "daemon/store/timeline.h"

#include <assert.h>

void timeline_done(Timeline *timeline) {
    for (Tier tier = 0; tier < TIER_COUNT; tier++)
        ring_done(&timeline->spans[tier]);
}

/* Never negative. */
static int64_t remainder_of(int64_t value, uint64_t divisor) {
    int64_t remainder = value % (int64_t)divisor;
    return remainder < 0 ? remainder + (int64_t)divisor : remainder;
}

int64_t timeline_wall_us(const Timeline *timeline, uint64_t time_ns) {
    int64_t wall_ns = timeline_wall_ns(timeline, time_ns);
    return (wall_ns - remainder_of(wall_ns, NS_PER_US)) / (int64_t)NS_PER_US;
}

uint64_t timeline_time_of(const Timeline *timeline, int64_t wall_ns) {
    int64_t time_ns;
    if (__builtin_sub_overflow(wall_ns, timeline->wall_offset_ns, &time_ns))
        return wall_ns < 0 ? 0 : INT64_MAX;
    return (uint64_t)MAX(time_ns, 0);
}

uint64_t timeline_next_step(const Timeline *timeline, uint64_t time_ns, uint64_t step_ns) {
    return time_ns + step_ns - (uint64_t)remainder_of(timeline_wall_ns(timeline, time_ns), step_ns);
}

Span timeline_push(Timeline *timeline, uint64_t now_ns) {
    assert(now_ns >= timeline->end_ns);
    Span *span = ring_push(&timeline->spans[TIER_SAMPLES]);
    *span = (Span){timeline->end_ns, now_ns};
    timeline->end_ns = now_ns;
    return *span;
}

bool timeline_merge(Timeline *timeline, Tier tier, uint64_t settled_ns, size_t room, RowRun *ret) {
    uint64_t first = timeline->unmerged[tier], next = timeline->spans[tier].next, step = tier_step_ns(tier + 1);
    const Span *first_span = timeline_span(timeline, tier, first);
    if (!first_span)
        return false;

    uint64_t step_end = timeline_next_step(timeline, span_middle(*first_span), step);
    bool crowded = next - first >= room;
    if (!crowded && step_end > settled_ns)
        return false;

    uint64_t end = first + 1;
    while (end < next && end - first < MAX_ROWS_PER_MERGE &&
           span_middle(timeline_kept_span(timeline, tier, end)) < step_end)
        end++;
    Span merged = {first_span->start_ns, timeline_kept_span(timeline, tier, end - 1).end_ns};
    if (!crowded && (end == next || merged.end_ns > settled_ns))
        return false;

    *(Span *)ring_push(&timeline->spans[tier + 1]) = merged;
    timeline->unmerged[tier] = end;
    *ret = (RowRun){tier, first, (size_t)(end - first)};
    return true;
}

uint64_t timeline_oldest_in(const Timeline *timeline, Tier tier) {
    const Span *span = timeline_span(timeline, tier, timeline->spans[tier].first);
    return span ? span->start_ns : timeline->end_ns;
}

uint64_t timeline_oldest(const Timeline *timeline) {
    uint64_t oldest = timeline->end_ns;
    for (Tier tier = 0; tier < TIER_COUNT; tier++)
        oldest = MIN(oldest, timeline_oldest_in(timeline, tier));
    return oldest;
}

Span timeline_run_span(const Timeline *timeline, RowRun run) {
    const Span *first = timeline_span(timeline, run.tier, run.first);
    const Span *last = timeline_span(timeline, run.tier, run.first + run.count - 1);
    assert(first && last);
    return (Span){first->start_ns, last->end_ns};
}

uint64_t timeline_search(const Timeline *timeline, Tier tier, uint64_t time_ns) {
    uint64_t low = timeline->spans[tier].first, high = timeline->spans[tier].next;
    while (low < high) {
        uint64_t middle = low + (high - low) / 2;
        if (span_middle(*(const Span *)ring_kept_row(&timeline->spans[tier], middle)) < time_ns)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

const Span *timeline_find(const Timeline *timeline, Span range, uint64_t step_ns, RowRun *ret) {
    const Span *found = NULL;
    for (Tier tier = 0; tier < TIER_COUNT; tier++) {
        uint64_t row = timeline_search(timeline, tier, range.start_ns);
        const Span *span = timeline_span(timeline, tier, row);
        if (!span)
            continue;
        bool reaches_further =
            !found || (span->start_ns < found->start_ns && timeline_oldest_in(timeline, ret->tier) > range.start_ns);
        bool saves_work = found && span->start_ns == found->start_ns && step_ns > 0 &&
                          step_ns % tier_step_ns(tier) == 0 && span->end_ns <= range.end_ns;
        if (reaches_further || saves_work) {
            found = span;
            *ret = (RowRun){tier, row, 1};
        }
    }
    return found && span_middle(*found) < range.end_ns ? found : NULL;
}
