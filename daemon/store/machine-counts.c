#include "daemon/store/machine-counts.h"

#include <assert.h>
#include <errno.h>

static size_t row_width(const Track *track) {
    return track_row_width(track->is_cgroup, track->lane_count);
}

static size_t first_lane_cell(const Track *track) {
    return track_row_width(track->is_cgroup, 0);
}

int track_new(const Timeline *timeline, bool is_cgroup, uint64_t now_ns, Track **ret) {
    Track *track = calloc(1, sizeof(*track));
    if (!track)
        return -ENOMEM;
    track->is_cgroup = is_cgroup;
    track->born_ns = now_ns;
    for (Tier tier = 0; tier < TIER_COUNT; tier++)
        track->rows[tier].first = track->rows[tier].next = timeline->spans[tier].next;
    *ret = track;
    return 0;
}

void track_free(Track *track) {
    if (!track)
        return;
    for (Tier tier = 0; tier < TIER_COUNT; tier++)
        ring_done(&track->rows[tier]);
    free(track->lanes);
    free(track->tallies);
    free(track);
}

int track_resize(Track *track, size_t lane_count, const Retention *retention) {
    assert(lane_count >= track->lane_count);
    size_t width = track_row_width(track->is_cgroup, lane_count);
    for (Tier tier = 0; tier < TIER_COUNT; tier++) {
        Ring *ring = &track->rows[tier];
        int r = ring_resize(ring, retention->rows[tier], MAX(width * tier_cell_size(tier), ring->row_size));
        if (r < 0)
            return r;
    }
    if (track->lanes && lane_count == track->lane_count)
        return 0;

    CLEANUP(free) Tally *tallies = calloc(width, sizeof(*tallies));
    Lane *lanes = tallies ? reallocarray(track->lanes, MAX(lane_count, 1), sizeof(*lanes)) : NULL;
    if (!lanes)
        return -ENOMEM;
    memset(lanes + track->lane_count, 0, (lane_count - track->lane_count) * sizeof(*lanes));
    track->lanes = lanes;
    track->lane_count = lane_count;
    free(track->tallies);
    track->tallies = TAKE(tallies);
    return 0;
}

int track_copy_history(Track *track, const Track *source) {
    assert(track->lane_count == source->lane_count);
    int r = 0;
    for (Tier tier = 0; r >= 0 && tier < TIER_COUNT; tier++)
        r = ring_copy(&track->rows[tier], &source->rows[tier]);
    return r;
}

uint64_t track_bytes(const Track *track) {
    uint64_t bytes = 0;
    for (Tier tier = 0; tier < TIER_COUNT; tier++)
        bytes += track->rows[tier].capacity * track->rows[tier].row_size;
    return bytes;
}

/* The row must still be there. */
static Sample *past_sample(const Track *track, size_t lane, uint64_t row) {
    return (Sample *)ring_kept_row(&track->rows[TIER_SAMPLES], row) + first_lane_cell(track) + lane;
}

/* How much of a row an estimate may fill. */
static double open_seconds(const Track *track, const Timeline *timeline, size_t lane, uint64_t row) {
    const Sample *sample = past_sample(track, lane, row);
    const Span *span = timeline_span(timeline, TIER_SAMPLES, row);
    if (row < track->rows[TIER_SAMPLES].first || !span)
        return 0;
    if (track->is_cgroup)
        return span_seconds(*span);
    return sample_gap_reason(*sample) == GAP_PENDING ? MAX(span_seconds(*span) - sample_seconds(*sample), 0) : 0;
}

static void fill_sample(const Track *track, Sample *sample, double count, double seconds, double coverage) {
    double had_seconds = sample_seconds(*sample), had_count = sample->rate * had_seconds;
    Gap gap = sample_gap_reason(*sample) == GAP_PENDING ? GAP_NONE : sample_gap_reason(*sample);
    if (!track->is_cgroup) {
        coverage = (coverage * seconds + sample_coverage(*sample) * had_seconds) / (seconds + had_seconds);
        seconds += had_seconds;
    } else if (had_seconds > 0) {
        coverage = sample_coverage(*sample);
    }
    *sample = sample_make((had_count + count) / seconds, seconds, coverage, gap);
}

/* An estimate for a stretch of several rows goes evenly over them: in the last row alone it would be a spike. */
void track_add(Track *track, const Timeline *timeline, size_t index, double count, const Stretch *stretch) {
    Lane *lane = &track->lanes[index];
    if (stretch->committed_ns == 0) {
        lane_add(lane, count, (float)stretch->enabled_ns, (float)stretch->running_ns);
        return;
    }

    uint64_t next = track->rows[TIER_SAMPLES].next;
    uint64_t first = MAX(next - MIN(stretch->committed_rows, next), timeline->unmerged[TIER_SAMPLES]);
    double room = 0, coverage = (double)stretch->running_ns / (double)stretch->enabled_ns;
    for (uint64_t row = first; row < next; row++)
        room += open_seconds(track, timeline, index, row);

    double past_share = room > 0 ? (double)stretch->committed_ns / (double)stretch->enabled_ns : 0;
    for (uint64_t row = first; room > 0 && row < next; row++) {
        double seconds = open_seconds(track, timeline, index, row), weight = seconds / room;
        if (seconds > 0)
            fill_sample(track, past_sample(track, index, row), count * past_share * weight,
                        track->is_cgroup ? seconds : weight * (double)stretch->committed_ns / NS_PER_SECOND, coverage);
    }

    total_add(&lane->total, count * past_share);
    lane_add(lane, count * (1 - past_share), (float)((double)stretch->enabled_ns * (1 - past_share)),
             (float)((double)stretch->running_ns * (1 - past_share)));
}

void track_set_gauge(Track *track, size_t index, double value, uint64_t enabled_ns) {
    Lane *lane = &track->lanes[index];
    lane->total = (Total){.rest = value};
    lane->observed = lane->counted = true;
    /* So that the row's "rate" is the gauge's mean. */
    lane->count += (float)(value * (double)enabled_ns / NS_PER_SECOND);
    lane->enabled_ns += (float)enabled_ns;
    lane->running_ns += (float)enabled_ns;
}

void track_miss(Track *track, size_t index, Gap gap, uint64_t enabled_ns) {
    Lane *lane = &track->lanes[index];
    lane->gap = (uint8_t)MAX(lane->gap, gap);
    if (track->is_cgroup)
        track->missed_ns += (float)enabled_ns;
}

void track_abandon(Track *track, size_t lane, uint64_t rows, Gap gap) {
    const Ring *ring = &track->rows[TIER_SAMPLES];
    for (uint64_t row = ring->next - MIN(rows, ring->next - ring->first); row < ring->next; row++) {
        Sample *sample = past_sample(track, lane, row);
        if (sample_gap_reason(*sample) == GAP_PENDING)
            sample_set_gap_reason(sample, gap);
    }
}

static void clear_interval(Lane *lane) {
    lane->count = lane->enabled_ns = lane->running_ns = 0;
    lane->gap = GAP_NONE;
    lane->observed = false;
}

static Sample cgroup_sample(const Track *track, Span span) {
    const Lane *lane = &track->lanes[0];
    span.start_ns = MIN(MAX(span.start_ns, track->born_ns), span.end_ns);
    double seconds = span_seconds(span), wanted_ns = lane->enabled_ns + track->missed_ns;
    if (!lane->observed || seconds <= 0 || (lane->running_ns <= 0 && wanted_ns > 0))
        return sample_gap(lane->gap);
    return sample_make(lane->count / seconds, seconds, wanted_ns > 0 ? lane->running_ns / wanted_ns : 1, lane->gap);
}

typedef struct MachineRate {
    double scaled;
    double counted;
    bool measured;
} MachineRate;

static void commit_lane(Lane *lane, Sample *sample, Span span, MachineRate *machine) {
    *sample = sample_gap(lane->gap);
    if (lane->enabled_ns > 0) {
        double seconds = lane->enabled_ns * 1e-9, rate = lane->count / seconds;
        double coverage = (double)lane->running_ns / lane->enabled_ns;
        *sample = sample_make(rate, seconds, coverage, lane->gap);
        /* The sliver of a row before a counter closed or after it opened says little about the row's rate. */
        if (lane->gap != GAP_NONE)
            rate *= MIN(seconds / span_seconds(span), 1);
        *machine = (MachineRate){machine->scaled + rate, machine->counted + rate * coverage, true};
    }
    clear_interval(lane);
}

/* The same for four lanes, if each was measured with no gap, as nearly all are. */
static inline bool commit_plain_lanes(Lane *lanes, Sample *samples, MachineRate *machine) {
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
        clear_interval(&lanes[i]);
    }
    *machine = (MachineRate){machine->scaled + (rate[0] + rate[1] + rate[2] + rate[3]),
                             machine->counted + (counted[0] + counted[1] + counted[2] + counted[3]), true};
    return true;
}

void track_commit(Track *track, Span span) {
    Ring *ring = &track->rows[TIER_SAMPLES];
    Sample *row = ring_push(ring);
    memset(row + row_width(track), 0, ring->row_size - row_width(track) * sizeof(*row));
    if (track->is_cgroup) {
        row[0] = cgroup_sample(track, span);
        clear_interval(&track->lanes[0]);
        track->missed_ns = 0;
        return;
    }

    MachineRate machine = {0};
    Lane *lanes = track->lanes;
    for (size_t i = 0, count = track->lane_count; i < count;) {
        if (i + QUAD <= count && commit_plain_lanes(lanes + i, row + 1 + i, &machine)) {
            i += QUAD;
        } else {
            commit_lane(lanes + i, row + 1 + i, span, &machine);
            i++;
        }
    }

    double seconds = span_seconds(span);
    row[0] = machine.measured
                 ? sample_make(bursts_observe(&track->bursts, span.end_ns, seconds, machine.scaled, machine.counted),
                               seconds, 1, GAP_NONE)
                 : sample_gap(GAP_ABSENT);
}

const Tally *track_tally(const Track *track, const RowRun *runs, size_t run_count) {
    size_t width = row_width(track);
    bool rows_missing = false;
    const Sample *batch[TALLY_MAX_ROWS];
    size_t batched = 0;
    memset(track->tallies, 0, width * sizeof(*track->tallies));
    for (const RowRun *run = runs; run < runs + run_count; run++) {
        for (uint64_t number = run->first; number < run->first + run->count; number++) {
            const void *row = ring_row(&track->rows[run->tier], number);
            if (!row)
                rows_missing = true;
            else if (run->tier == TIER_SAMPLES)
                batch[batched++] = row;
            else
                tally_add_summaries(track->tallies, width, row);
            if (batched == TALLY_MAX_ROWS || (batched > 0 && number + 1 == run->first + run->count)) {
                tally_add_samples(track->tallies, width, batch, batched);
                batched = 0;
            }
        }
    }
    for (size_t i = 0; rows_missing && i < width; i++)
        track->tallies[i].gap = MAX(track->tallies[i].gap, GAP_ABSENT);
    return track->tallies + first_lane_cell(track);
}

void track_merge(Track *track, RowRun run) {
    Ring *ring = &track->rows[run.tier + 1];
    Summary *row = ring_push(ring);
    size_t width = row_width(track);
    track_tally(track, &run, 1);
    for (size_t i = 0; i < width; i++)
        row[i] = tally_summary(&track->tallies[i]);
    memset(row + width, 0, ring->row_size - width * sizeof(*row));
}
