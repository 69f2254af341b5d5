#include "daemon/control/stream.h"

#include "common/linux/os.h"

/* A piece is about a millisecond or two. One value costs as much as this many cells of history. */
#define VALUES_PER_PIECE 1024
#define CELLS_PER_VALUE 128

struct Stream {
    Query query;
    bool more;
    uint64_t wall_offset_ns;

    /* Made anew for each generation of the sampler: */
    Arena arena;
    uint64_t generation;
    Columns columns;
    LIST(Subject) subjects;
    Cell *cells;

    json_t *columns_json;
    bool columns_sent;
    Slice slice;
    size_t next_subject; /* Of `slice`; 0 between slices. */
    json_t *slices;      /* Not sent yet. */
    size_t values;
};

DEFINE_CLEANUP(Stream *, stream_free);

static bool add_subject(Stream *stream, const Layout *layout, const char *name) {
    const WantedEvent *event = layout_event(layout, name);
    return LIST_APPEND(&stream->arena, stream->subjects,
                       (Subject){name, event, event ? NULL : layout_metric(layout, name)});
}

static int find_subjects(Stream *stream, const Layout *layout) {
    const Query *query = &stream->query;
    bool has_uncore = query->rollup == ROLLUP_SOCKET || query->rollup == ROLLUP_MACHINE, complete = true;
    LIST_EACH(name, query->names)
        complete &= add_subject(stream, layout, name);
    LIST_EACH(wanted, layout->events)
        if (query->names.count == 0 && wanted->series && (has_uncore || wanted->scope != SCOPE_UNCORE))
            complete &= add_subject(stream, layout, wanted->event.name);
    LIST_EACH(metric, layout->metrics)
        if (query->names.count == 0 && query->with_metrics && !metric->unavailable &&
            (has_uncore || metric->scope != SCOPE_UNCORE))
            complete &= add_subject(stream, layout, metric->name);
    return complete ? 0 : -ENOMEM;
}

static json_t *column_json(const Column *column, const Sites *sites) {
    if (column->cgroup) {
        const CgroupNames *names = &column->cgroup->names;
        return json_pack("{ss ss* ss* ss* ss*}", "id", column->id, "unit", names->unit[0] ? names->unit : NULL,
                         "container", names->container[0] ? names->container : NULL, "pod",
                         names->pod[0] ? names->pod : NULL, "parent",
                         column->parent ? column->parent->names.path : NULL);
    }
    CpuList cpus = {0};
    CLEANUP(buffer_done) Buffer text = {0};
    LIST_EACH(lane, column->cpus)
        cpu_list_add(&cpus, sites->cpus.items[lane].place.cpu);
    cpu_list_format(&cpus, &text);
    return text.failed ? NULL : json_pack("{ss ss}", "id", column->id, "cpus", buffer_text(&text));
}

static int follow_generation(Stream *stream, const Sampler *sampler) {
    size_t old_subjects = stream->subjects.count;
    arena_done(&stream->arena);
    stream->subjects.items = NULL;
    stream->subjects.count = 0;
    stream->generation = sampler->generation;
    if (columns_make(&stream->arena, sampler, stream->query.rollup, stream->query.only, &stream->columns) < 0 ||
        find_subjects(stream, query_layout(&stream->query, sampler)) < 0 ||
        !(stream->cells = arena_alloc(&stream->arena, stream->columns.count + 1, sizeof(Cell))))
        return -ENOMEM;

    CLEANUP(json_decref) json_t *columns = json_array();
    for (size_t i = 0; i < stream->columns.count; i++)
        columns = json_push(columns, column_json(&stream->columns.items[i], &sampler->sites));
    if (!columns)
        return -ENOMEM;
    bool same_columns = json_equal(columns, stream->columns_json);
    if (!same_columns || old_subjects != stream->subjects.count)
        stream->next_subject = 0;
    if (same_columns)
        return 0;
    /* A single reply has one set of columns, so it starts over. */
    if (!stream->more && json_array_size(stream->slices) > 0) {
        const json_t *start = json_object_get(json_array_get(stream->slices, 0), "start_us");
        stream->query.from_ns = (uint64_t)json_integer_value(start) * NS_PER_US - stream->wall_offset_ns + NS_PER_US;
        json_array_clear(stream->slices);
        stream->values = 0;
    }
    json_decref(stream->columns_json);
    stream->columns_json = TAKE(columns);
    stream->columns_sent = false;
    return 0;
}

int stream_new(Call *call, const Sampler *sampler, bool is_watch, Stream **ret) {
    if (is_watch && !call->more)
        return call_fail_about(call, "org.varlink.service.ExpectedMore", NULL, NULL);
    CLEANUP(stream_free) Stream *stream = calloc(1, sizeof(*stream));
    if (!stream)
        return -ENOMEM;
    stream->more = call->more;
    stream->wall_offset_ns = os_wall_ns() - os_now_ns();
    int r = query_parse(call, sampler, is_watch, &stream->query);
    if (r >= 0)
        r = follow_generation(stream, sampler);
    if (r >= 0)
        *ret = TAKE(stream);
    return r;
}

void stream_free(Stream *stream) {
    if (!stream)
        return;
    json_decref(stream->columns_json);
    json_decref(stream->slices);
    arena_done(&stream->arena);
    arena_done(&stream->query.arena);
    free(stream);
}

/* An estimate must not round to a measurement. */
static json_t *coverage_json(double coverage) {
    return json_real(coverage < 1 ? MIN(coverage, 0.9999) : 1);
}

static json_t *slice_json(const Stream *stream, const Subject *subject) {
    const Cell *cells = stream->cells, *end = cells + stream->columns.count;
    bool has_peaks = stream->query.with_peaks && subject->event, has_gaps = false;
    for (const Cell *cell = cells; cell < end; cell++)
        has_gaps |= cell->gap != GAP_NONE;

    json_t *values = json_array(), *coverage = json_array();
    json_t *peaks = has_peaks ? json_array() : NULL, *gaps = has_gaps ? json_array() : NULL;
    for (const Cell *cell = cells; cell < end; cell++) {
        values = json_push(values, json_number(cell->value));
        coverage = json_push(coverage, coverage_json(cell->coverage));
        if (peaks)
            peaks = json_push(peaks, json_number(cell->peak));
        if (gaps)
            gaps = json_push(gaps, cell->gap == GAP_NONE ? json_null() : json_string(gap_name(cell->gap)));
    }
    const Span *span = &stream->slice.span;
    bool complete = has_peaks == !!peaks && has_gaps == !!gaps;
    return json_pack("{ss sI sI so so so* so*}", "event", complete ? subject->name : NULL, "start_us",
                     (json_int_t)((span->start_ns + stream->wall_offset_ns) / NS_PER_US), "end_us",
                     (json_int_t)((span->end_ns + stream->wall_offset_ns) / NS_PER_US), "values", values, "coverage",
                     coverage, "peaks", peaks, "gaps", gaps);
}

static bool find_slice(Stream *stream, const Sampler *sampler) {
    Query *query = &stream->query;
    const Timeline *timeline = &sampler->timeline;
    if (!query->is_watch)
        return timeline_slice(timeline, query->from_ns, query->until_ns, query->step_ns, &stream->slice);

    if (!timeline_slice(timeline, query->from_ns, sampler->whole_ns, query->step_ns, &stream->slice))
        return false;
    if (query->step_ns == 0 || stream->slice.span.end_ns < sampler->whole_ns)
        return true;
    /* It is whole when the next row's middle will lie in the next step. */
    return stream->slice.step_end_ns <= sampler->whole_ns + sampler->pacer.interval_ns / 2;
}

/* The two clocks are read a moment apart, so only a real step of the wall clock may move a Watch's times. */
static void follow_wall_clock(Stream *stream) {
    uint64_t before_ns = os_now_ns(), offset_ns = os_wall_ns() - before_ns;
    if (os_now_ns() - before_ns < NS_PER_MS &&
        llabs((int64_t)(offset_ns - stream->wall_offset_ns)) > 10 * (int64_t)NS_PER_MS)
        stream->wall_offset_ns = offset_ns;
}

/* Returns whether it stopped for lack of slices. */
static bool add_slices(Stream *stream, const Sampler *sampler) {
    for (size_t work = 0; work < VALUES_PER_PIECE;) {
        if (stream->next_subject == 0 && (stream->subjects.count == 0 || !find_slice(stream, sampler)))
            return true;
        const Subject *subject = &stream->subjects.items[stream->next_subject++];
        work += cells_evaluate(sampler, subject, &stream->columns, &stream->slice, stream->cells) / CELLS_PER_VALUE;
        work += stream->columns.count + 4;
        stream->values += MAX(stream->columns.count, 1);
        stream->slices = json_push(stream->slices, slice_json(stream, subject));
        if (stream->next_subject == stream->subjects.count) {
            stream->next_subject = 0;
            stream->query.from_ns = stream->slice.span.end_ns;
            if (work > VALUES_PER_PIECE / 2)
                break;
        }
    }
    return false;
}

StreamState stream_advance(Stream *stream, const Sampler *sampler, Call *call) {
    bool is_watch = stream->query.is_watch;
    if (stream->generation != sampler->generation && follow_generation(stream, sampler) < 0)
        return STREAM_ENDED;
    if (is_watch && stream->next_subject == 0)
        follow_wall_clock(stream);
    if (!stream->slices)
        stream->slices = json_array();
    bool ran_dry = add_slices(stream, sampler);
    if (!stream->slices)
        return STREAM_ENDED;

    if (!stream->more && stream->values > STREAM_MAX_SINGLE_REPLY_VALUES) {
        call_fail(call, "io.pmud.ReplyTooLarge",
                  "one reply holds at most %d values; call with more, or ask for a longer step or a shorter range",
                  STREAM_MAX_SINGLE_REPLY_VALUES);
        return STREAM_ENDED;
    }
    StreamState state = !ran_dry ? STREAM_WORKING : is_watch ? STREAM_WAITING : STREAM_ENDED;
    bool has_news = json_array_size(stream->slices) > 0 || !stream->columns_sent;
    if (state != STREAM_ENDED && !(stream->more && has_news))
        return state;

    call->reply =
        json_pack("{sO* so so*}", "columns", stream->columns_sent ? NULL : stream->columns_json, "slices",
                  TAKE(stream->slices), "complete", is_watch ? json_boolean(stream->next_subject == 0) : NULL);
    stream->columns_sent = true;
    return call->reply ? state : STREAM_ENDED;
}
