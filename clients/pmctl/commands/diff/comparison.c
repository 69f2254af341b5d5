#include "clients/pmctl/commands/diff/comparison.h"

#include "clients/pmctl/text/timestamp.h"
#include "common/base/text.h"

enum {
    STEPS_A_SIDE = 12,
    FEWEST_STEPS = 3,
    /* Steps begin at round times, so a window can touch more than STEPS_A_SIDE. */
    MOST_STEPS = 2 * STEPS_A_SIDE,
};

/* Less than this is not worth a word, however steady the series. */
static const double SMALLEST_CHANGE = 0.02;

typedef struct Spread {
    double count;
    double variance_of_mean;
} Spread;

/* Neighbouring steps resemble each other under a drifting load, and then they count as fewer. */
static Spread spread_of(const double *values, size_t count) {
    double known = 0, sum = 0, squares = 0, products = 0;
    for (size_t i = 0; i < count; i++) {
        known += !isnan(values[i]);
        sum += isnan(values[i]) ? 0 : values[i];
    }
    if (known < FEWEST_STEPS)
        return (Spread){known, NAN};
    double mean = sum / known;
    for (size_t i = 0; i < count; i++) {
        if (isnan(values[i]))
            continue;
        squares += (values[i] - mean) * (values[i] - mean);
        if (i > 0 && !isnan(values[i - 1]))
            products += (values[i] - mean) * (values[i - 1] - mean);
    }
    /* So short a run understates the correlation, by about (1 + 3r) / n. */
    double correlation = squares > 0 ? products / squares : 0;
    correlation = fmin(fmax(correlation + (1 + 3 * correlation) / known, 0), 0.9);
    double independent = fmax(known * (1 - correlation) / (1 + correlation), 1);
    return (Spread){known, squares / (known - 1) / independent};
}

double difference_noise(const double *before, size_t before_count, const double *after, size_t after_count) {
    Spread first = spread_of(before, before_count), second = spread_of(after, after_count);
    /* Three standard errors, widened as Student's t is for few values. */
    double freedom = fmax(first.count + second.count - 2, 1);
    return (3 + 10 / freedom) * sqrt(first.variance_of_mean + second.variance_of_mean);
}

typedef struct Side {
    Grid whole, steps;
} Side;

typedef struct Sides {
    Side before, after;
} Sides;

static void sides_done_cleanup(Sides *sides) {
    grid_done(&sides->before.whole);
    grid_done(&sides->before.steps);
    grid_done(&sides->after.whole);
    grid_done(&sides->after.steps);
}

static int load_side(Side *side, Connection *connection, const DaemonStatus *status, FrameQuery query, int64_t start_us,
                     int64_t end_us, Error *error) {
    query.start_us = start_us;
    query.end_us = end_us;
    int r = grid_load_whole(&side->whole, connection, &query, error);
    if (r < 0)
        return r;
    return grid_load(&side->steps, connection, &query, kept_step_at(status, start_us), STEPS_A_SIDE, error);
}

static FrameCell mean_of(const Side *side, const char *id, size_t likely, size_t series) {
    size_t track = grid_find_track(&side->whole, id, likely);
    return track < side->whole.track_count ? *grid_cells(&side->whole, track, series) : CELL_ABSENT;
}

static size_t steps_of(const Side *side, const char *id, size_t likely, size_t series, double ret[MOST_STEPS]) {
    size_t track = grid_find_track(&side->steps, id, likely);
    size_t count = track < side->steps.track_count ? MIN(side->steps.bins, MOST_STEPS) : 0;
    for (size_t i = 0; i < count; i++)
        ret[i] = grid_cells(&side->steps, track, series)[i].value;
    return count;
}

static Significance judge(const Difference *difference) {
    if (difference->cgroup && cell_is_absent(&difference->before))
        return DIFFERENCE_STARTED;
    if (difference->cgroup && cell_is_absent(&difference->after))
        return DIFFERENCE_ENDED;
    double before = difference->before.value, change = fabs(difference->after.value - before);
    if (change <= SMALLEST_CHANGE * fabs(before))
        return DIFFERENCE_NOISE;
    if (isnan(change) || isnan(difference->noise))
        return DIFFERENCE_UNJUDGED;
    return change > difference->noise ? DIFFERENCE_CLEAR : DIFFERENCE_NOISE;
}

/* A rate that is zero on both sides, or a ratio of a cgroup that was there on one side only, has nothing to say. */
static bool is_worth_a_row(const Difference *difference) {
    double before = difference->before.value, after = difference->after.value;
    if (difference->significance == DIFFERENCE_STARTED || difference->significance == DIFFERENCE_ENDED)
        return series_is_rate(&difference->series) && fmax(before, after) > 0;
    return fmax(fabs(before), fabs(after)) > 0;
}

static bool add_place(const Sides *sides, const FrameQuery *query, const FrameColumn *column, size_t likely,
                      Arena *arena, DifferenceList *differences) {
    bool is_cgroup = query->by == ROLLUP_CGROUP;
    const char *id = arena_strdup(arena, column->id), *title = is_cgroup ? column_title(column, arena) : "machine";
    title = title ? arena_strdup(arena, title) : NULL;
    if (!id || !title)
        return false;
    for (size_t i = 0; i < query->series.count; i++) {
        double before[MOST_STEPS], after[MOST_STEPS];
        size_t before_count = steps_of(&sides->before, id, likely, i, before);
        size_t after_count = steps_of(&sides->after, id, likely, i, after);
        Difference difference = {
            .cgroup = is_cgroup ? id : NULL,
            .title = title,
            .series = query->series.items[i],
            .before = mean_of(&sides->before, id, likely, i),
            .after = mean_of(&sides->after, id, likely, i),
            .noise = difference_noise(before, before_count, after, after_count),
        };
        difference.significance = judge(&difference);
        if (is_worth_a_row(&difference) && !LIST_APPEND(arena, *differences, difference))
            return false;
    }
    return true;
}

static int compare_rollup(Connection *connection, const DaemonStatus *status, const char *events, Rollup by,
                          const Windows *windows, Arena *arena, DifferenceList *differences, Error *error) {
    FrameQuery query = {.by = by};
    if ((events ? select_matching(status, by, events, arena, &query.series)
                : select_all(status, by, true, arena, &query.series)) < 0)
        return error_no_memory(error);
    CLEANUP(sides_done) Sides sides = {0};
    int r = load_side(&sides.before, connection, status, query, windows->start_us, windows->at_us, error);
    if (r >= 0)
        r = load_side(&sides.after, connection, status, query, windows->at_us, windows->end_us, error);
    if (r < 0)
        return r;

    const Grid *before = &sides.before.whole, *after = &sides.after.whole;
    for (size_t i = 0; i < after->track_count; i++)
        if (!add_place(&sides, &query, &after->columns[i], i, arena, differences))
            return error_no_memory(error);
    for (size_t i = 0; i < before->track_count; i++)
        if (grid_find_track(after, before->columns[i].id, i) == after->track_count &&
            !add_place(&sides, &query, &before->columns[i], i, arena, differences))
            return error_no_memory(error);
    return 0;
}

static double level_of(const Difference *difference) {
    return fmax(fmax(fabs(difference->before.value), fabs(difference->after.value)), 0);
}

/* The highest level that the series has in any place, which is mostly the machine. */
static double top_level_of(const DifferenceList *differences, const char *name) {
    double top = 0;
    LIST_EACH(other, *differences)
        if (text_equal(other.series.name, name))
            top = fmax(top, level_of(&other));
    return top;
}

/* A change in proportion, weighed by how much of the machine's count the place has, so that a service with a handful
 * of events does not come first. A ratio is weighed by the rates of its place. `first` to `end` are those of a place.
 */
static void weigh_place(Difference *first, const Difference *end, const SeriesList *rates, const double *top_levels) {
    double place_weight = first->cgroup ? 0 : 1;
    for (Difference *each = first; each < end; each++) {
        int rate = series_find(rates, each->series.name);
        each->size = rate >= 0 && top_levels ? level_of(each) / top_levels[rate] : NAN;
        if (each->series.hardware)
            place_weight = fmax(place_weight, each->size);
    }
    for (Difference *each = first; each < end; each++) {
        double before = isnan(each->before.value) ? 0 : each->before.value;
        double after = isnan(each->after.value) ? 0 : each->after.value;
        double weight = isnan(each->size) ? (place_weight > 0 ? place_weight : 1) : each->size;
        each->size = fabs(after - before) / level_of(each) * sqrt(weight);
    }
}

static int weigh(DifferenceList *differences, Arena *arena) {
    SeriesList rates = {0};
    LIST(double) top_levels = {0};
    LIST_EACH(each, *differences) {
        if (!series_is_rate(&each.series) || series_find(&rates, each.series.name) >= 0)
            continue;
        if (!LIST_APPEND(arena, rates, each.series) ||
            !LIST_APPEND(arena, top_levels, top_level_of(differences, each.series.name)))
            return -ENOMEM;
    }
    for (size_t first = 0, end = 0; first < differences->count; first = end) {
        while (end < differences->count && differences->items[end].title == differences->items[first].title)
            end++;
        weigh_place(differences->items + first, differences->items + end, &rates, top_levels.items);
    }
    return 0;
}

static int tier_of(const Difference *difference) {
    if (difference->significance == DIFFERENCE_NOISE)
        return 2;
    return difference->significance == DIFFERENCE_UNJUDGED ? 1 : 0;
}

static int compare_differences(const void *left, const void *right) {
    const Difference *a = left, *b = right;
    if (tier_of(a) != tier_of(b))
        return tier_of(a) - tier_of(b);
    if (a->size != b->size)
        return a->size > b->size ? -1 : 1;
    int by_place = strcmp(a->title, b->title);
    return by_place != 0 ? by_place : strcmp(a->series.name, b->series.name);
}

int comparison_make(Connection *connection, const DaemonStatus *status, const char *events, const Windows *windows,
                    Arena *arena, DifferenceList *ret, Error *error) {
    DifferenceList differences = {0};
    int r = compare_rollup(connection, status, events, ROLLUP_MACHINE, windows, arena, &differences, error);
    if (r >= 0)
        r = compare_rollup(connection, status, events, ROLLUP_CGROUP, windows, arena, &differences, error);
    if (r < 0)
        return r;
    if (weigh(&differences, arena) < 0)
        return error_no_memory(error);
    if (differences.count > 1)
        qsort(differences.items, differences.count, sizeof(Difference), compare_differences);
    *ret = differences;
    return 0;
}
