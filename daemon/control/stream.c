/* A client takes the slices of a reply by the last columns that it was sent. So the columns change only between two
 * steps of time, and a reply ends where they do. */

#include "daemon/control/stream.h"

#include "daemon/control/history-request.h"
#include "daemon/control/slice-json.h"

/* A piece is about a millisecond or two. One value costs as much as this many cells of history. */
#define CELLS_PER_VALUE 128
#define CELLS_PER_PIECE (1024 * CELLS_PER_VALUE)
/* A slice of many days reads thousands of blocks, and a client takes a long silence for a hang. */
#define PIECES_PER_SIGN_OF_LIFE 256

struct Stream {
    HistoryRequest request;
    Query query;
    bool more;
    Timeline clock; /* Only for its wall clock, which a step does not move within one answer to History. */

    bool has_slice; /* The query's, which is being sent. */
    size_t next_item;
    uint64_t columns_serial; /* The query's, as of `columns`. */
    json_t *columns;         /* Not sent yet. */
    json_t *slices;          /* Not sent yet. */
    uint64_t first_slice_ns;
    size_t values;

    bool awaits_disk;
    size_t silent_pieces; /* Since the last reply. */
    Error error;
};

DEFINE_CLEANUP(Stream *, stream_free);

int stream_new(Call *call, const Store *store, Archive *archive, const Status *status, bool is_watch, Stream **ret) {
    if (is_watch && !call->more)
        return call_fail_about(call, "org.varlink.service.ExpectedMore", NULL, NULL);
    CLEANUP(stream_free) Stream *stream = calloc(1, sizeof(*stream));
    if (!stream)
        return -ENOMEM;
    int r = history_request_parse(call, store, status, is_watch, &stream->request);
    if (r < 0)
        return r;
    stream->more = call->more;
    stream->clock.wall_offset_ns = store->timeline.wall_offset_ns;
    stream->query.request = stream->request.query;
    stream->query.cursor.archive = archive;
    stream->query.request.keeps_columns = !call->more;
    *ret = TAKE(stream);
    return 0;
}

void stream_free(Stream *stream) {
    if (!stream)
        return;
    json_decref(stream->columns);
    json_decref(stream->slices);
    query_done(&stream->query);
    arena_done(&stream->request.arena);
    free(stream);
}

static QueryHorizon horizon_of(const Stream *stream, const Status *status) {
    if (!stream->query.request.is_live)
        return QUERY_NO_HORIZON;
    /* A step is whole when the next row's middle will lie in the next step. */
    return (QueryHorizon){status->whole_ns, status->whole_ns + status->interval_ns / 2};
}

static bool columns_have_changed(const Stream *stream) {
    return stream->columns_serial != stream->query.columns_serial;
}

static int take_columns(Stream *stream) {
    json_decref(stream->columns);
    stream->columns = columns_json(&stream->query);
    stream->columns_serial = stream->query.columns_serial;
    return stream->columns ? 0 : -ENOMEM;
}

/* A single reply has one set of columns. They only grow, so this comes to an end. */
static void start_over(Stream *stream) {
    query_rewind(&stream->query, stream->first_slice_ns);
    json_array_clear(stream->slices);
    stream->has_slice = false;
    stream->values = 0;
}

static int add_item(Stream *stream, size_t *work) {
    const Query *query = &stream->query;
    const Span span = query->slice.span;
    if (json_array_size(stream->slices) == 0)
        stream->first_slice_ns = span.start_ns;
    json_t *slice =
        slice_json(query, stream->next_item++, stream->request.with_peaks,
                   timeline_wall_us(&stream->clock, span.start_ns), timeline_wall_us(&stream->clock, span.end_ns));
    stream->has_slice = stream->next_item < query->inputs.items.count;
    stream->values += MAX(query->columns.count, 1);
    *work += (query->columns.count + 4) * CELLS_PER_VALUE;
    return json_array_append_new(stream->slices, slice) < 0 ? -ENOMEM : 0;
}

/* Returns a StreamState, for which running dry is STREAM_WAITING, or a negative errno. */
static int find_slice(Stream *stream, const Store *store, const Status *status, size_t *work) {
    Query *query = &stream->query;
    int r = query_advance(query, store, horizon_of(stream, status), work, &stream->error);
    if (r < 0)
        return r;
    stream->awaits_disk = r == QUERY_AWAITS_DISK;
    if (stream->awaits_disk)
        return STREAM_WAITING;
    if (r == QUERY_RAN_DRY)
        return stream->columns_serial == 0 && take_columns(stream) < 0 ? -ENOMEM : STREAM_WAITING;
    stream->has_slice = r == QUERY_HAS_SLICE && query->inputs.items.count > 0;
    stream->next_item = 0;
    *work += CELLS_PER_VALUE;
    if (query->request.is_live)
        stream->clock.wall_offset_ns = store->timeline.wall_offset_ns;
    return STREAM_WORKING;
}

static int add_slices(Stream *stream, const Store *store, const Status *status) {
    int r = STREAM_WORKING;
    for (size_t work = 0; r == STREAM_WORKING && work < CELLS_PER_PIECE;) {
        bool has_unsent_slices = json_array_size(stream->slices) > 0;
        if (!stream->has_slice && has_unsent_slices && work > CELLS_PER_PIECE / 2)
            break;
        if (!stream->has_slice) {
            r = find_slice(stream, store, status, &work);
        } else if (!columns_have_changed(stream)) {
            r = add_item(stream, &work);
        } else if (has_unsent_slices && stream->more) {
            break;
        } else {
            r = take_columns(stream);
            work += stream->query.columns.count * CELLS_PER_VALUE;
            if (has_unsent_slices)
                start_over(stream);
        }
    }
    return r;
}

StreamState stream_advance(Stream *stream, const Store *store, const Status *status, Call *call) {
    bool is_watch = stream->query.request.is_live;
    if (!stream->slices)
        stream->slices = json_array();
    int r = stream->slices ? add_slices(stream, store, status) : -ENOMEM;
    if (r < 0 && r != -ENOMEM)
        call_fail(call, "io.pmud.HistoryUnreadable", "%s", stream->error.message);
    if (r < 0)
        return STREAM_ENDED;
    if (!stream->more && stream->values > STREAM_MAX_SINGLE_REPLY_VALUES) {
        call_fail(call, "io.pmud.ReplyTooLarge",
                  "one reply holds at most %d values; call with more, or ask for a longer step or a shorter range",
                  STREAM_MAX_SINGLE_REPLY_VALUES);
        return STREAM_ENDED;
    }

    StreamState state = r == STREAM_WAITING && !is_watch && !stream->awaits_disk ? STREAM_ENDED : (StreamState)r;
    bool has_news = json_array_size(stream->slices) > 0 || stream->columns;
    bool must_speak = has_news || ((state == STREAM_WORKING || stream->awaits_disk) &&
                                   ++stream->silent_pieces >= PIECES_PER_SIGN_OF_LIFE && !is_watch);
    if (state != STREAM_ENDED && !(stream->more && must_speak))
        return state;
    stream->silent_pieces = 0;
    bool ends_step = !stream->has_slice || stream->next_item == 0;
    call->reply = json_pack("{so* so so*}", "columns", TAKE(stream->columns), "slices", TAKE(stream->slices),
                            "complete", is_watch ? json_boolean(ends_step) : NULL);
    return call->reply ? state : STREAM_ENDED;
}
