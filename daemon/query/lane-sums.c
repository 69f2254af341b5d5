#include "daemon/query/lane-sums.h"

#include "common/base/array.h"
#include "common/base/text.h"
#include "daemon/query/range-sums.h"

static size_t all_lanes(const Store *store) {
    return store->cpus.count + store->uncore.count;
}

/* The CPUs come first. */
static const Lane *lane_at(const Store *store, size_t index) {
    return index < store->cpus.count ? &store->cpus.items[index] : &store->uncore.items[index - store->cpus.count];
}

/* Another CPU may serve an uncore lane at any time, so of its place only the socket counts. */
static LaneKey key_at(const Store *store, size_t index) {
    const Lane *lane = lane_at(store, index);
    if (index < store->cpus.count)
        return (LaneKey){.place = lane->place};
    LaneKey key = {.place.socket = lane->place.socket, .sibling = lane->sibling};
    memcpy(key.pmu, lane->pmu, strnlen(lane->pmu, sizeof(key.pmu) - 1));
    return key;
}

/* Gives the lane's index in the sums, or -ENOMEM. Lanes mostly come in the same order, so the search begins at
 * `likely`.
 */
static ssize_t find_or_add(LaneSums *sums, const LaneKey *key, size_t likely) {
    size_t count = sums->lane_count;
    for (size_t i = 0; i < count; i++)
        if (memcmp(&sums->lanes[(likely + i) % count].key, key, sizeof(*key)) == 0)
            return (ssize_t)((likely + i) % count);
    if (!ARRAY_GROW(sums->lanes, count, count + 1) ||
        !ARRAY_GROW(sums->tallies, count * sums->input_count, (count + 1) * sums->input_count) ||
        !ARRAY_GROW(sums->ranges, count * sums->input_count, (count + 1) * sums->input_count))
        return -ENOMEM;
    sums->lanes[count].key = *key;
    sums->changes++;
    return (ssize_t)sums->lane_count++;
}

static void set_listed(LaneSums *sums, SliceLane *lane, bool is_listed) {
    if (lane->is_listed != is_listed)
        sums->changes++;
    lane->is_listed = is_listed;
}

int lane_sums_begin(LaneSums *sums, const Store *store, size_t input_count) {
    free(TAKE(sums->tallies));
    free(TAKE(sums->ranges));
    free(TAKE(sums->inputs));
    sums->input_count = input_count;
    if (!ARRAY_GROW(sums->tallies, 0, sums->lane_count * input_count) ||
        !ARRAY_GROW(sums->ranges, 0, sums->lane_count * input_count) || !ARRAY_GROW(sums->inputs, 0, input_count))
        return -ENOMEM;
    for (size_t i = 0; i < sums->lane_count; i++) {
        sums->lanes[i].is_expected = false;
        sums->lanes[i].halted_seconds = 0;
    }

    ssize_t index = -1;
    for (size_t i = 0; i < all_lanes(store); i++) {
        LaneKey key = key_at(store, i);
        index = find_or_add(sums, &key, (size_t)(index + 1));
        if (index < 0)
            return (int)index;
        set_listed(sums, &sums->lanes[index], lane_at(store, i)->wanted);
    }
    return 0;
}

static int map_lanes(LaneSums *sums, const Store *store, bool is_live, Span span, size_t *map) {
    ssize_t index = -1;
    for (size_t i = 0; i < all_lanes(store); i++) {
        const Lane *lane = lane_at(store, i);
        LaneKey key = key_at(store, i);
        size_t known = sums->lane_count;
        index = find_or_add(sums, &key, (size_t)(index + 1));
        if (index < 0)
            return (int)index;
        map[i] = (size_t)index;
        SliceLane *summed = &sums->lanes[index];
        summed->is_expected |= lane->wanted;
        summed->halted_seconds += (double)spans_overlap_ns(&lane->halted, span) / NS_PER_SECOND;
        if (is_live || map[i] == known)
            set_listed(sums, summed, lane->wanted);
    }
    return 0;
}

static void add_rows(LaneSums *sums, size_t input, Scope scope, const Store *store, InputRows rows, const size_t *map,
                     Tally *scratch) {
    size_t lane_count = store_lanes(store, scope)->count, counted = rows.series ? rows.series->machine.lane_count : 0;
    memset(scratch, 0, row_width(lane_count) * sizeof(*scratch));
    if (rows.series) {
        Span span = timeline_run_span(&store->timeline, rows.run);
        machine_counts_tally(&rows.series->machine, rows.run, scratch);
        sums->inputs[input].fed_seconds += (double)spans_overlap_ns(&rows.series->lives, span) / NS_PER_SECOND;
    }
    tally_merge(&sums->inputs[input].of_all_lanes, &scratch[0]);
    const size_t *indices = scope == SCOPE_UNCORE ? map + store->cpus.count : map;
    for (size_t lane = 0; lane < lane_count; lane++) {
        if (lane >= counted)
            scratch[1 + lane].gap = GAP_ABSENT;
        tally_merge(&sums->tallies[indices[lane] * sums->input_count + input], &scratch[1 + lane]);
    }
}

static void add_range(Range *sum, Range range) {
    if (range.is_known)
        range_add(sum, range.low, range.high);
}

static void add_ranges(LaneSums *sums, size_t input, const Store *store, RangeRows rows, RowRun run, const size_t *map,
                       void *scratch) {
    Range *ranges = memset(scratch, 0, row_width(store->cpus.count) * sizeof(Range));
    if (rows.merged)
        ranges_add_merged(ranges, store->cpus.count, rows.merged, run);
    if (rows.formula)
        ranges_add_samples(ranges, store->cpus.count, rows.formula, rows.inputs, run);
    sums->inputs[input].is_short |= rows.is_short;
    add_range(&sums->inputs[input].range, ranges[0]);
    for (size_t lane = 0; lane < store->cpus.count; lane++)
        add_range(&sums->ranges[map[lane] * sums->input_count + input], ranges[1 + lane]);
}

ssize_t lane_sums_add(LaneSums *sums, const Inputs *inputs, const Store *store, bool is_live, RowRun run) {
    CLEANUP(free) size_t *map = calloc(all_lanes(store) + 1, sizeof(*map));
    CLEANUP(free) Tally *scratch = calloc(row_width(all_lanes(store)), sizeof(*scratch));
    if (!map || !scratch || map_lanes(sums, store, is_live, timeline_run_span(&store->timeline, run), map) < 0)
        return -ENOMEM;
    for (size_t input = 0; input < inputs->list.count; input++) {
        const QueryInput *wanted = &inputs->list.items[input];
        if (wanted->is_range) {
            add_ranges(sums, input, store, range_rows_find(inputs, wanted, store, run), run, map, scratch);
            continue;
        }
        for (RowRun rest = run; rest.count > 0;)
            add_rows(sums, input, wanted->key.scope, store, input_take_rows(wanted, store, &rest), map, scratch);
    }
    return (ssize_t)(all_lanes(store) * inputs->list.count * (run.count + 1));
}

void lane_sums_note_hole(LaneSums *sums, Gap gap) {
    bool has_rows = false;
    for (size_t lane = 0; lane < sums->lane_count; lane++)
        has_rows |= sums->lanes[lane].is_expected;
    for (size_t lane = 0; !has_rows && lane < sums->lane_count; lane++)
        sums->lanes[lane].is_expected = true;
    for (size_t i = 0; i < sums->lane_count * sums->input_count; i++)
        sums->tallies[i].gap = gap_worse(sums->tallies[i].gap, gap);
}

void lane_sums_done(LaneSums *sums) {
    free(sums->lanes);
    free(sums->tallies);
    free(sums->ranges);
    free(sums->inputs);
    *sums = (LaneSums){0};
}
