#include "clients/pmctl/model/bursts.h"

#include "clients/pmctl/model/culprit.h"
#include "clients/pmctl/text/output.h"
#include "clients/pmctl/text/timestamp.h"
#include "common/base/text.h"
#include "common/linux/cpu-list.h"

enum {
    /* Enough for a usual rate, and cheap at 512 CPUs. */
    SEARCH_BINS = 60
};

/* Beside an event's highest burst, smaller ones than this are noise. */
static const double SMALLEST_SHARE = 0.1;
/* Fewer extra events than this are chance, however idle the CPU was before. */
static const double FEWEST_EVENTS = 100;
/* A neighbour in time, or another CPU, belongs to a burst when it rises by this share of the burst's rise. */
static const double BELONGING_SHARE = 0.25;

typedef struct Usual {
    double mean, peak;
} Usual;

typedef struct TimedCell {
    int64_t start_us, end_us;
    FrameCell cell;
} TimedCell;

typedef struct BurstFinder {
    Connection *connection;
    const DaemonStatus *status;
    const Grid *grid;
    FrameQuery query; /* For the one series that is searched. */
    Arena *results;

    Arena scratch;
    Usual *usual; /* By track. */
    bool *taken;  /* By bin. */
    /* Of the burst in hand: */
    size_t track;
    LIST(TimedCell) samples;
    Burst burst;
    double *extra, *peak; /* By track. */
} BurstFinder;

static int compare_doubles(const void *left, const void *right) {
    double a = *(const double *)left, b = *(const double *)right;
    return (a > b) - (a < b);
}

/* The lower median. `room` has space for `count`. */
static double median(const FrameCell *cells, size_t count, bool peak, double *room) {
    size_t known = 0;
    for (size_t i = 0; i < count; i++)
        if (!isnan(cells[i].value))
            room[known++] = cell_height(&cells[i], peak);
    qsort(room, known, sizeof(double), compare_doubles);
    return known > 0 ? room[(known - 1) / 2] : NAN;
}

/* How far a peak stands above the usual one, or 0 if that is no burst. */
static double rise_of(double peak, const Usual *usual) {
    return peak > usual->peak * BURST_FACTOR ? peak - usual->peak : 0;
}

/* Sets `track`, and returns the highest rise in a bin that is not taken. */
static double find_candidate(BurstFinder *search, size_t *ret_bin) {
    double highest = 0;
    for (size_t track = 0; track < search->grid->track_count; track++) {
        const FrameCell *cells = grid_cells(search->grid, track, 0);
        for (size_t bin = 0; bin < search->grid->bins; bin++) {
            double rise = search->taken[bin] ? 0 : rise_of(cells[bin].peak, &search->usual[track]);
            if (rise > highest) {
                highest = rise;
                search->track = track;
                *ret_bin = bin;
            }
        }
    }
    return highest;
}

static bool belongs(const BurstFinder *search, const FrameCell *cell, double rise) {
    return cell->peak - search->usual[search->track].peak >= rise * BELONGING_SHARE;
}

/* Takes the bin and the raised ones that adjoin it, and returns their range with a margin. */
static FrameQuery take_bins(BurstFinder *search, size_t bin, double rise) {
    const Grid *grid = search->grid;
    const FrameCell *cells = grid_cells(grid, search->track, 0);
    size_t first = bin, end = bin + 1;
    while (first > 0 && !search->taken[first - 1] && belongs(search, &cells[first - 1], rise))
        first--;
    while (end < grid->bins && !search->taken[end] && belongs(search, &cells[end], rise))
        end++;
    memset(search->taken + first, true, end - first);

    FrameQuery query = search->query;
    query.start_us = MAX(grid_time(grid, first), query.start_us);
    query.end_us = MIN(grid_time(grid, end), query.end_us);
    if (query.by == ROLLUP_CPU)
        query.cpus = grid->columns[search->track].id;
    return query;
}

static int collect_sample(const Frame *frame, void *userdata, Error *error) {
    BurstFinder *search = userdata;
    for (size_t i = 0; i < frame->column_count; i++) {
        TimedCell sample = {frame->start_us, frame->end_us, *frame_cells(frame, i)};
        if (text_equal(frame->columns[i].id, search->grid->columns[search->track].id) &&
            !cell_is_absent(&sample.cell) && !LIST_APPEND(&search->scratch, search->samples, sample))
            return error_no_memory(error);
    }
    return 0;
}

/* Narrows the burst to the highest sample and the raised ones that adjoin it. False if there is none. */
static bool locate_in_time(BurstFinder *search, double rise) {
    const TimedCell *samples = search->samples.items;
    size_t count = search->samples.count, top = 0;
    for (size_t i = 0; i < count; i++)
        if (samples[i].cell.peak > samples[top].cell.peak || isnan(samples[top].cell.peak))
            top = i;
    if (count == 0 || !belongs(search, &samples[top].cell, rise))
        return false;

    size_t first = top, end = top + 1;
    while (first > 0 && belongs(search, &samples[first - 1].cell, rise))
        first--;
    while (end < count && belongs(search, &samples[end].cell, rise))
        end++;
    /* It mostly begins and ends inside a sample, which is then raised only a little. */
    const Usual *usual = &search->usual[search->track];
    first -= first > 0 && rise_of(samples[first - 1].cell.peak, usual) > rise / 100;
    end += end < count && rise_of(samples[end].cell.peak, usual) > rise / 100;

    search->burst = (Burst){
        .event = arena_strdup(search->results, search->query.series.items->name),
        .start_us = samples[first].start_us,
        .end_us = samples[end - 1].end_us,
        .peak = samples[top].cell.peak,
        .usual = usual->mean,
    };
    for (size_t i = first; i < end; i++)
        search->burst.estimated |= cell_is_estimate(&samples[i].cell);
    return true;
}

static int sum_places(const Frame *frame, void *userdata, UNUSED Error *error) {
    BurstFinder *search = userdata;
    int64_t middle_us = frame->start_us + (frame->end_us - frame->start_us) / 2;
    if (middle_us < search->burst.start_us || middle_us >= search->burst.end_us)
        return 0;
    double seconds = (double)(frame->end_us - frame->start_us) / US_PER_SECOND;
    for (size_t i = 0; i < frame->column_count; i++) {
        const FrameCell *cell = frame_cells(frame, i);
        size_t track = grid_find_track(search->grid, frame->columns[i].id, i);
        if (track == search->grid->track_count || isnan(cell->value))
            continue;
        search->extra[track] += (cell->value - search->usual[track].mean) * seconds;
        search->peak[track] = fmax(search->peak[track], cell->peak);
    }
    return 0;
}

/* Finds the CPUs that burst at the same time. Cgroups nest, so only the hottest of those is named. */
static int locate_places(BurstFinder *search, double rise, Error *error) {
    const Grid *grid = search->grid;
    Burst *burst = &search->burst;
    FrameQuery query = search->query;
    query.start_us = burst->start_us;
    query.end_us = burst->end_us;
    for (size_t track = 0; track < grid->track_count; track++)
        search->extra[track] = search->peak[track] = 0;
    int r = query_history(search->connection, &query, sum_places, search, error);
    if (r < 0)
        return r;

    burst->hottest = burst->places = arena_strdup(search->results, grid->columns[search->track].id);
    burst->extra = search->extra[search->track];
    if (query.by == ROLLUP_CPU) {
        CpuList cpus = {0};
        for (size_t track = 0; track < grid->track_count; track++) {
            bool other = track != search->track;
            if (other && rise_of(search->peak[track], &search->usual[track]) < rise * BELONGING_SHARE)
                continue;
            column_add_cpus(&grid->columns[track], &cpus);
            burst->extra += other ? search->extra[track] : 0;
        }
        CLEANUP(buffer_done) Buffer list = {0};
        cpu_list_format(&cpus, &list);
        burst->places = list.failed ? NULL : arena_strdup(search->results, buffer_text(&list));
    }
    return burst->event && burst->hottest && burst->places ? 0 : error_no_memory(error);
}

static bool prepare_search(BurstFinder *search) {
    const Grid *grid = search->grid;
    double *room = arena_alloc(&search->scratch, grid->bins, sizeof(double));
    search->taken = arena_alloc(&search->scratch, grid->bins, sizeof(bool));
    search->usual = arena_alloc(&search->scratch, grid->track_count, sizeof(Usual));
    search->extra = arena_alloc(&search->scratch, grid->track_count, sizeof(double));
    search->peak = arena_alloc(&search->scratch, grid->track_count, sizeof(double));
    if (!room || !search->taken || !search->usual || !search->extra || !search->peak)
        return false;
    for (size_t track = 0; track < grid->track_count; track++) {
        const FrameCell *cells = grid_cells(grid, track, 0);
        search->usual[track] = (Usual){median(cells, grid->bins, false, room), median(cells, grid->bins, true, room)};
    }
    return true;
}

static int search_series(BurstFinder *search, BurstList *bursts, Error *error) {
    if (!prepare_search(search))
        return error_no_memory(error);
    double highest = 0;
    for (int found = 0; found < BURSTS_PER_EVENT; found++) {
        size_t bin = 0;
        double rise = find_candidate(search, &bin);
        highest = fmax(highest, rise);
        if (rise <= highest * SMALLEST_SHARE)
            break;

        FrameQuery query = take_bins(search, bin, rise);
        search->samples.count = 0;
        int r = query_history(search->connection, &query, collect_sample, search, error);
        if (r < 0)
            return r;
        if (!locate_in_time(search, rise))
            continue;
        r = locate_places(search, rise, error);
        if (r >= 0 && !search->query.series.items->unit[0] && search->burst.extra < FEWEST_EVENTS)
            continue;
        if (r >= 0 && query.by == ROLLUP_CPU)
            r = culprit_find(search->connection, search->status, &search->burst, search->results, error);
        if (r < 0)
            return r;
        if (!LIST_APPEND(search->results, *bursts, search->burst))
            return error_no_memory(error);
    }
    return 0;
}

int bursts_find(Connection *connection, const DaemonStatus *status, const FrameQuery *query, Arena *arena,
                BurstList *ret, Error *error) {
    BurstList bursts = {0};
    LIST_EACH(series, query->series) {
        if (!series_is_rate(&series))
            continue;
        CLEANUP(grid_done) Grid grid = {0};
        BurstFinder search = {
            .connection = connection, .status = status, .grid = &grid, .query = *query, .results = arena};
        search.query.series = (SeriesList){&series, 1};
        search.query.step_us = 0;
        search.query.peaks = true;
        int r = grid_load(&grid, connection, &search.query, status->interval_us, SEARCH_BINS, error);
        if (r >= 0)
            r = search_series(&search, &bursts, error);
        arena_done(&search.scratch);
        if (r < 0)
            return r;
    }
    *ret = bursts;
    return 0;
}

Quantity format_burst_length(const Burst *burst) {
    return format_span(floor_to(burst->end_us - burst->start_us + 5 * US_PER_MS, 10 * US_PER_MS));
}

json_t *bursts_json(const BurstList *bursts, Rollup by) {
    CLEANUP(json_decref) json_t *all = json_array();
    LIST_EACH(burst, *bursts) {
        json_t *one = json_pack("{s:s, s:s, s:I, s:I, s:s, s:s*, s:o, s:o, s:o, s:b, s:s*, s:s*}", "event", burst.event,
                                "time", format_rfc3339(burst.start_us).text, "start_us", (json_int_t)burst.start_us,
                                "end_us", (json_int_t)burst.end_us, ROLLUP_NAMES[by], burst.hottest, "cpus",
                                by == ROLLUP_CPU ? burst.places : NULL, "peak", json_number(burst.peak), "usual",
                                json_number(burst.usual), "extra", json_number(burst.extra), "estimated",
                                burst.estimated, "cgroup", burst.cgroup, "service", burst.service);
        if (json_array_append_new(all, one) < 0)
            return NULL;
    }
    return TAKE(all);
}
