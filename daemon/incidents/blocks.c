#include "daemon/incidents/blocks.h"

#include <math.h>

static const double BLOCK_SECONDS = 5;

Blocks blocks_ending_at(const Timeline *timeline, Tier tier, uint64_t end_row) {
    Blocks blocks = {.tier = tier, .end_row = end_row, .rows_each = 1};
    RowRun latest = rows_before(timeline, tier, end_row, STEP_SIDE);
    if (latest.count == 0)
        return blocks;
    double row_seconds = span_seconds(timeline_run_span(timeline, latest)) / (double)latest.count;
    blocks.rows_each = (size_t)fmin(fmax(round(BLOCK_SECONDS / row_seconds), 1), BLOCK_SECONDS);
    blocks.count = rows_before(timeline, tier, end_row, STEP_MOST_BLOCKS * blocks.rows_each).count / blocks.rows_each;
    return blocks;
}

static bool has_edge_within(const Edges *edges, Span block, size_t blocks_back, size_t blocks_ahead) {
    uint64_t back_ns = span_ns(block) * blocks_back, ahead_ns = span_ns(block) * blocks_ahead;
    uint64_t middle_ns = span_middle(block);
    for (size_t i = 0; i < EDGES_KEPT && edges->times_ns[i]; i++)
        if (edges->times_ns[i] + back_ns >= middle_ns && edges->times_ns[i] <= middle_ns + ahead_ns)
            return true;
    return false;
}

/* With this many blocks blank, no jump is measured across an edge. */
static bool is_near_edge(const Edges *edges, Span block) {
    return has_edge_within(edges, block, STEP_SIDE / 2, STEP_SIDE / 2);
}

/* Minutes show smaller changes, so they would find the rest of any step that the seconds have found. */
static const Edges *edges_of(const Blocks *blocks, const Watch *watch, const Target *target) {
    return target && blocks->tier == TIER_SECONDS ? &watch_cgroup(watch, target)->edges : &watch->machine_edges;
}

bool blocks_have_edge_at(const Blocks *blocks, const Watch *watch, const Target *target, size_t block) {
    Span span = timeline_run_span(&watch->reader.store->timeline, blocks_rows(blocks, block, 1));
    /* Until most of the blocks before it are past the edge, their median is neither level, and looks like a new step.
     */
    return has_edge_within(edges_of(blocks, watch, target), span, STEP_SIDE - 1, STEP_SIDE / 2);
}

void blocks_read(const Blocks *blocks, const Watch *watch, const Subject *subject, const Target *target, size_t first,
                 bool absent_is_idle, double values[STEP_MOST_BLOCKS]) {
    size_t lanes = 0;
    for (size_t i = blocks->count; i-- > first;) {
        RowRun rows = blocks_rows(blocks, i, 1);
        Span span = timeline_run_span(&watch->reader.store->timeline, rows);
        /* A recent edge stays in view, so that a far larger step right after it is still found. */
        bool is_earlier = i + STEP_FEWEST_BLOCKS < blocks->count || blocks->tier == TIER_MINUTES;
        values[i] = NAN;
        if ((is_earlier && is_near_edge(edges_of(blocks, watch, target), span)) ||
            is_near_edge(&watch->hotplug_edges, span))
            continue;
        Reading reading = read_rows(&watch->reader, subject, place_of_target(target), rows);
        if (lanes == 0)
            lanes = reading.lanes;
        if (reading.lanes == lanes && (reading.lifetime >= 1 || absent_is_idle))
            values[i] = reading.value;
    }
}

double step_factor(const Subject *subject, const Target *target) {
    if (subject->is_speed)
        return 1.2;
    return target ? 1.5 : 1.3;
}
