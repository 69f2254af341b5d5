#include "clients/pmctl/view/blind-spots.h"

#include "clients/pmctl/text/timestamp.h"
#include "common/base/text.h"

enum {
    STEPS = 120,
    MOST_GAPS_TOLD = 3,
};

/* A step is told from noise by the minute before it and the half minute after it. */
static const int64_t STEP_NEEDS_US = 95 * US_PER_SECOND;

typedef struct Stretch {
    int64_t start_us, end_us;
    Gap gap;
    const char *event; /* NULL for all. */
    bool is_partial;
} Stretch;

typedef struct Survey {
    Arena *arena;
    const SeriesList *series;
    LIST(Stretch) gaps;
    int64_t seen_us;
} Survey;

static Stretch gap_of(const Frame *frame, const SeriesList *series) {
    Stretch stretch = {.start_us = frame->start_us, .end_us = frame->end_us};
    size_t lost = 0, counted = 0;
    for (size_t i = 0; i < series->count; i++) {
        const FrameCell *cell = &frame_cells(frame, 0)[i];
        counted += !cell_is_absent(cell);
        if (!gap_loses_counts(cell->gap))
            continue;
        stretch.is_partial |= !isnan(cell->value);
        if (lost++ == 0) {
            stretch.gap = cell->gap;
            stretch.event = series->items[i].name;
        }
    }
    if (lost == counted)
        stretch.event = NULL;
    return stretch;
}

static int survey_frame(const Frame *frame, void *userdata, Error *error) {
    Survey *survey = userdata;
    if (frame->column_count == 0)
        return 0;
    bool has_value = false;
    for (size_t i = 0; i < frame->series_count; i++)
        has_value |= !isnan(frame_cells(frame, 0)[i].value);
    survey->seen_us += has_value ? frame->end_us - frame->start_us : 0;

    Stretch stretch = gap_of(frame, survey->series);
    if (stretch.gap == GAP_NONE)
        return 0;
    Stretch *last = survey->gaps.count > 0 ? &survey->gaps.items[survey->gaps.count - 1] : NULL;
    if (last && last->gap == stretch.gap && last->event == stretch.event && last->end_us == stretch.start_us) {
        last->end_us = stretch.end_us;
        last->is_partial |= stretch.is_partial;
        return 0;
    }
    return LIST_APPEND(survey->arena, survey->gaps, stretch) ? 0 : error_no_memory(error);
}

static bool add(Arena *arena, BlindSpots *spots, const char *sentence) {
    return sentence && LIST_APPEND(arena, spots->sentences, sentence);
}

static bool tell_gaps(const Survey *survey, ClockStyle clock, BlindSpots *spots) {
    Arena *arena = survey->arena;
    for (size_t i = 0; i < MIN(survey->gaps.count, MOST_GAPS_TOLD); i++) {
        const Stretch *gap = &survey->gaps.items[i];
        if (!add(arena, spots,
                 arena_printf(arena, "pmud could not see %s %s %s %s %s (%s).", gap->event ? gap->event : "anything",
                              gap->is_partial ? "for a time between" : "from", format_clock(gap->start_us, clock).text,
                              gap->is_partial ? "and" : "to", format_clock(gap->end_us, clock).text,
                              gap_name(gap->gap))))
            return false;
    }
    return survey->gaps.count <= MOST_GAPS_TOLD ||
           add(arena, spots,
               arena_printf(arena, "There are %zu more gaps, which 'pmctl history' shows.",
                            survey->gaps.count - MOST_GAPS_TOLD));
}

static bool tell_uncounted(const DaemonStatus *status, Arena *arena, BlindSpots *spots) {
    CLEANUP(buffer_done) Buffer names = {0};
    bool has_services = false;
    size_t count = 0;
    LIST_EACH(series, status->series) {
        has_services |= series.scope == SCOPE_CGROUP && series.available;
        if (series.scope == SCOPE_CGROUP || series.available || series.formula)
            continue;
        if (++count <= 4)
            buffer_printf(&names, "%s%s", count > 1 ? ", " : "", series.name);
    }
    if (count > 0 && !add(arena, spots,
                          arena_printf(arena, "It cannot see %s%s here: 'pmctl status' says why.", buffer_text(&names),
                                       count > 4 ? " and others" : "")))
        return false;
    return has_services ||
           add(arena, spots, "It does not count by service here, so it sees only CPUs and the machine.");
}

static bool tell_reach(const Request *request, const Findings *findings, int64_t asked_from_us, ClockStyle clock,
                       Arena *arena, BlindSpots *spots) {
    const FrameQuery *query = &request->query;
    int64_t oldest_us = request->status.oldest_us;
    if (asked_from_us < oldest_us &&
        !add(arena, spots, arena_printf(arena, "The history begins at %s.", format_moment(oldest_us).text)))
        return false;
    if (query->end_us - oldest_us < STEP_NEEDS_US &&
        !add(arena, spots, "It was too soon to see a lasting change, which takes a minute and a half of history."))
        return false;
    return findings->forgotten_until_us < query->start_us ||
           add(arena, spots,
               arena_printf(arena, "There were too many findings to keep: some up to %s are gone.",
                            format_clock(findings->forgotten_until_us, clock).text));
}

int blind_spots_find(Request *request, const Findings *findings, int64_t asked_from_us, Arena *arena, BlindSpots *ret,
                     Error *error) {
    const DaemonStatus *status = &request->status;
    FrameQuery query = {.by = ROLLUP_MACHINE, .start_us = request->query.start_us, .end_us = request->query.end_us};
    query.step_us = round_step(MAX((query.end_us - query.start_us) / STEPS, US_PER_SECOND));
    if (select_all(status, ROLLUP_MACHINE, false, arena, &query.series) < 0)
        return error_no_memory(error);
    Survey survey = {.arena = arena, .series = &query.series};
    int r = query.series.count > 0 ? query_history(&request->connection, &query, survey_frame, &survey, error) : 0;
    if (r < 0)
        return r;

    ClockStyle clock = clock_style_for(query.start_us, query.end_us, status->now_us);
    *ret = (BlindSpots){.saw_nothing = survey.seen_us == 0};
    if (!tell_gaps(&survey, clock, ret) || !tell_reach(request, findings, asked_from_us, clock, arena, ret) ||
        !tell_uncounted(status, arena, ret))
        return error_no_memory(error);
    return 0;
}

const char *blind_spots_verdict(const BlindSpots *spots, const Findings *findings) {
    if (spots->saw_nothing)
        return "pmud could not see what happened";
    if (findings->list.count > 0)
        return "Nothing unusual happened";
    return spots->sentences.count > 0 ? "Nothing changed in what pmud could see" : "Nothing changed";
}
