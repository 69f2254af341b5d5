#include "daemon/store/timeline.h"

void timeline_init(Timeline *timeline, uint64_t now_ns, uint64_t wall_ns) {
    const uint64_t day = 24 * NS_PER_HOUR;
    *timeline = (Timeline){.end_ns = now_ns, .phase_ns = (wall_ns % day + day - now_ns % day) % day};
}

void timeline_done(Timeline *timeline) {
    for (Tier tier = 0; tier < TIER_COUNT; tier++)
        ring_done(&timeline->spans[tier]);
}

int timeline_resize(Timeline *timeline, const Retention *retention) {
    int r = 0;
    for (Tier tier = 0; r >= 0 && tier < TIER_COUNT; tier++)
        r = ring_resize(&timeline->spans[tier], retention->rows[tier], sizeof(Span));
    return r;
}

Span timeline_push(Timeline *timeline, uint64_t now_ns) {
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
    while (end < next && span_middle(*timeline_span(timeline, tier, end)) < step_end)
        end++;
    Span merged = {first_span->start_ns, timeline_span(timeline, tier, end - 1)->end_ns};
    if (!crowded && (end == next || merged.end_ns > settled_ns))
        return false;

    *(Span *)ring_push(&timeline->spans[tier + 1]) = merged;
    timeline->unmerged[tier] = end;
    *ret = (RowRun){tier, first, (size_t)(end - first)};
    return true;
}

static uint64_t oldest_in(const Timeline *timeline, Tier tier) {
    const Span *span = timeline_span(timeline, tier, timeline->spans[tier].first);
    return span ? span->start_ns : timeline->end_ns;
}

uint64_t timeline_oldest(const Timeline *timeline) {
    uint64_t oldest = timeline->end_ns;
    for (Tier tier = 0; tier < TIER_COUNT; tier++)
        oldest = MIN(oldest, oldest_in(timeline, tier));
    return oldest;
}

/* The first row whose middle is not before `time_ns`, or the ring's `next`. */
static uint64_t search(const Timeline *timeline, Tier tier, uint64_t time_ns) {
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

/* The next row from `time_ns`: of the finest tier that reaches back that far, or a coarser one that starts with it,
 * saves work and changes nothing. */
static const Span *next_row(const Timeline *timeline, uint64_t time_ns, uint64_t until_ns, uint64_t step_ns,
                            RowRun *ret) {
    const Span *found = NULL;
    for (Tier tier = 0; tier < TIER_COUNT; tier++) {
        uint64_t row = search(timeline, tier, time_ns);
        const Span *span = timeline_span(timeline, tier, row);
        if (!span)
            continue;
        bool reaches_further = !found || (span->start_ns < found->start_ns && oldest_in(timeline, ret->tier) > time_ns);
        bool saves_work = found && span->start_ns == found->start_ns && step_ns > 0 &&
                          step_ns % tier_step_ns(tier) == 0 && span->end_ns <= until_ns;
        if (reaches_further || saves_work) {
            found = span;
            *ret = (RowRun){tier, row, 1};
        }
    }
    return found && span_middle(*found) < until_ns ? found : NULL;
}

bool timeline_slice(const Timeline *timeline, uint64_t from_ns, uint64_t until_ns, uint64_t step_ns, Slice *ret) {
    RowRun run = {0};
    const Span *span = next_row(timeline, from_ns, until_ns, step_ns, &run);
    if (!span)
        return false;
    *ret = (Slice){.span = *span, .runs = {run}, .run_count = 1, .row_count = 1};
    if (step_ns == 0)
        return true;

    uint64_t step_end = ret->step_end_ns = timeline_next_step(timeline, span_middle(*span), step_ns);
    while ((span = next_row(timeline, ret->span.end_ns, until_ns, step_ns, &run)) && span_middle(*span) < step_end) {
        RowRun *last = &ret->runs[ret->run_count - 1];
        if (last->tier == run.tier)
            last->count++;
        else if (ret->run_count < ELEMENTS(ret->runs))
            ret->runs[ret->run_count++] = run;
        else
            break;
        ret->span.end_ns = span->end_ns;
        ret->row_count++;
    }
    return true;
}
