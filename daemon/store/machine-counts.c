#include "daemon/store/machine-counts.h"

#include <assert.h>
#include <errno.h>

int machine_counts_resize(MachineCounts *counts, size_t lane_count, const size_t rows[TIER_COUNT]) {
    assert(lane_count >= counts->lane_count);
    for (Tier tier = 0; tier < TIER_COUNT; tier++) {
        Ring *ring = &counts->rows[tier];
        int r = ring_resize(ring, rows[tier], MAX(row_width(lane_count) * tier_cell_size(tier), ring->row_size));
        if (r < 0)
            return r;
    }
    if (lane_count == counts->lane_count)
        return 0;

    LaneCount *lanes = reallocarray(counts->lanes, lane_count, sizeof(*lanes));
    if (!lanes)
        return -ENOMEM;
    memset(lanes + counts->lane_count, 0, (lane_count - counts->lane_count) * sizeof(*lanes));
    counts->lanes = lanes;
    counts->lane_count = lane_count;
    return 0;
}

void machine_counts_done(MachineCounts *counts) {
    for (Tier tier = 0; tier < TIER_COUNT; tier++)
        ring_done(&counts->rows[tier]);
    free(counts->lanes);
}

void lane_set_gauge(LaneCount *lane, double value, uint64_t enabled_ns) {
    lane->total = (Total){.rest = value};
    lane->has_total = true;
    /* So that the row's "rate" is the gauge's mean. */
    lane->count += (float)(value * (double)enabled_ns / NS_PER_SECOND);
    lane->enabled_ns += (float)enabled_ns;
    lane->running_ns += (float)enabled_ns;
}

/* NULL unless the lane's sample in that row still waits for an estimate. */
static Sample *pending_sample(const MachineCounts *counts, size_t lane, uint64_t row) {
    Sample *samples = ring_row(&counts->rows[TIER_SAMPLES], row);
    return samples && sample_gap_reason(samples[1 + lane]) == GAP_PENDING ? &samples[1 + lane] : NULL;
}

/* How much of a row an estimate may fill. */
static double open_seconds(const MachineCounts *counts, const Timeline *timeline, size_t lane, uint64_t row) {
    const Sample *sample = pending_sample(counts, lane, row);
    const Span *span = timeline_span(timeline, TIER_SAMPLES, row);
    return sample && span ? MAX(span_seconds(*span) - sample_seconds(*sample), 0) : 0;
}

static void fill_sample(Sample *sample, double count, double seconds, double coverage) {
    double had_seconds = sample_seconds(*sample), all_seconds = had_seconds + seconds;
    double running_seconds = sample_coverage(*sample) * had_seconds + coverage * seconds;
    *sample = sample_make((sample->rate * had_seconds + count) / all_seconds, all_seconds,
                          running_seconds / all_seconds, GAP_NONE);
}

static uint64_t first_pending_row(const MachineCounts *counts, Pending pending) {
    const Ring *ring = &counts->rows[TIER_SAMPLES];
    return ring->next - MIN(pending.rows, ring_count(ring));
}

/* The estimate goes evenly over its rows: in the last one alone it would be a spike. */
void machine_counts_add_late(MachineCounts *counts, const Timeline *timeline, size_t lane, double count,
                             GroupTimes times, Pending pending) {
    assert(times.enabled_ns > 0);
    uint64_t first = MAX(first_pending_row(counts, pending), timeline->unmerged[TIER_SAMPLES]);
    uint64_t next = counts->rows[TIER_SAMPLES].next;
    double room = 0;
    for (uint64_t row = first; row < next; row++)
        room += open_seconds(counts, timeline, lane, row);

    double coverage = (double)times.running_ns / (double)times.enabled_ns;
    double late_ns = room > 0 ? (double)MIN(pending.enabled_ns, times.enabled_ns) : 0;
    double late_share = late_ns / (double)times.enabled_ns;
    for (uint64_t row = first; late_ns > 0 && row < next; row++) {
        double weight = open_seconds(counts, timeline, lane, row) / room;
        if (weight > 0)
            fill_sample(pending_sample(counts, lane, row), weight * late_share * count,
                        weight * late_ns / NS_PER_SECOND, coverage);
    }

    total_add(&counts->lanes[lane].total, count * late_share);
    lane_add(&counts->lanes[lane], count * (1 - late_share), (float)((double)times.enabled_ns * (1 - late_share)),
             (float)((double)times.running_ns * (1 - late_share)));
}

void machine_counts_abandon(MachineCounts *counts, size_t lane, Pending pending, Gap gap) {
    for (uint64_t row = first_pending_row(counts, pending); row < counts->rows[TIER_SAMPLES].next; row++) {
        Sample *sample = pending_sample(counts, lane, row);
        if (sample)
            sample_set_gap_reason(sample, gap);
    }
}

static void start_row(LaneCount *lane) {
    lane->count = lane->enabled_ns = lane->running_ns = 0;
    lane->gap = GAP_NONE;
}

/* The rates of all lanes in one row. */
typedef struct MachineRate {
    double scaled;
    double counted;
    bool measured;
} MachineRate;

static void commit_lane(LaneCount *lane, Sample *sample, Span span, MachineRate *machine) {
    *sample = sample_gap((Gap)lane->gap);
    if (lane->enabled_ns > 0) {
        double seconds = lane->enabled_ns * 1e-9, rate = lane->count / seconds;
        double coverage = (double)lane->running_ns / lane->enabled_ns;
        *sample = sample_make(rate, seconds, coverage, (Gap)lane->gap);
        /* The sliver of a row before a counter closed or after it opened says little about the row's rate. */
        if (lane->gap != GAP_NONE)
            rate *= MIN(seconds / span_seconds(span), 1);
        *machine = (MachineRate){machine->scaled + rate, machine->counted + rate * coverage, true};
    }
    start_row(lane);
}

/* The same for four lanes, if each was measured with no gap, as nearly all are. */
static inline bool commit_plain_lanes(LaneCount *lanes, Sample *samples, MachineRate *machine) {
#pragma GCC unroll 4
    for (size_t i = 0; i < QUAD; i++)
        if (lanes[i].gap != GAP_NONE || lanes[i].enabled_ns <= 0)
            return false;
    Floats enabled_ns = QUAD_OF(Floats, lanes, enabled_ns), coverage = QUAD_OF(Floats, lanes, running_ns) / enabled_ns;
    Floats seconds = enabled_ns / 1e9F, rate = QUAD_OF(Floats, lanes, count) / seconds, counted = rate * coverage;
    Bits packed = samples_pack(seconds, coverage);
#pragma GCC unroll 4
    for (size_t i = 0; i < QUAD; i++) {
        samples[i] = (Sample){rate[i], packed[i]};
        start_row(&lanes[i]);
    }
    *machine = (MachineRate){machine->scaled + (rate[0] + rate[1] + rate[2] + rate[3]),
                             machine->counted + (counted[0] + counted[1] + counted[2] + counted[3]), true};
    return true;
}

/* A series that was away for a while has empty rows for it. */
void *machine_counts_push_row(MachineCounts *counts, const Timeline *timeline, Tier tier) {
    Ring *ring = &counts->rows[tier];
    ring_skip_to(ring, timeline->spans[tier].next - 1);
    char *row = ring_push(ring);
    size_t used = row_width(counts->lane_count) * tier_cell_size(tier);
    memset(row + used, 0, ring->row_size - used);
    return row;
}

void machine_counts_commit(MachineCounts *counts, const Timeline *timeline, Span span) {
    Sample *row = machine_counts_push_row(counts, timeline, TIER_SAMPLES);
    MachineRate machine = {0};
    LaneCount *lanes = counts->lanes;
    for (size_t i = 0, count = counts->lane_count; i < count;) {
        if (i + QUAD <= count && commit_plain_lanes(lanes + i, row + 1 + i, &machine)) {
            i += QUAD;
        } else {
            commit_lane(lanes + i, row + 1 + i, span, &machine);
            i++;
        }
    }

    row[0] = sample_gap(GAP_ABSENT);
    if (machine.measured) {
        double seconds = span_seconds(span);
        double rate = peaks_observe(&counts->peaks, span.end_ns, seconds, machine.scaled, machine.counted);
        row[0] = sample_make(rate, seconds, 1, GAP_NONE);
    }
}

void machine_counts_tally(const MachineCounts *counts, RowRun run, Tally *tallies) {
    size_t width = row_width(counts->lane_count), batched = 0;
    const Sample *batch[TALLY_MAX_ROWS];
    bool rows_missing = false;
    for (uint64_t number = run.first; number < run.first + run.count; number++) {
        const void *row = ring_row(&counts->rows[run.tier], number);
        if (!row)
            rows_missing = true;
        else if (run.tier == TIER_SAMPLES)
            batch[batched++] = row;
        else
            tally_add_summaries(tallies, width, row);
        if (batched == TALLY_MAX_ROWS) {
            tally_add_samples(tallies, width, batch, batched);
            batched = 0;
        }
    }
    if (batched > 0)
        tally_add_samples(tallies, width, batch, batched);
    for (size_t i = 0; rows_missing && i < width; i++)
        tallies[i].gap = gap_worse(tallies[i].gap, GAP_ABSENT);
}

void machine_counts_merge(MachineCounts *counts, const Timeline *timeline, RowRun run, Tally *scratch) {
    size_t width = row_width(counts->lane_count);
    memset(scratch, 0, width * sizeof(*scratch));
    machine_counts_tally(counts, run, scratch);
    Summary *row = machine_counts_push_row(counts, timeline, run.tier + 1);
    for (size_t i = 0; i < width; i++)
        row[i] = tally_summary(&scratch[i]);
}
