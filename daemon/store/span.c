#include "daemon/store/span.h"

#include <assert.h>
#include <errno.h>
#include <string.h>

static void drop_oldest(Spans *spans, size_t count) {
    spans->count -= count;
    memmove(spans->items, spans->items + count, spans->count * sizeof(Span));
}

int spans_reserve(Spans *spans) {
    if (spans->count < spans->capacity)
        return 0;
    size_t capacity = 2 * spans->capacity + 1;
    Span *items = reallocarray(spans->items, capacity, sizeof(Span));
    if (!items)
        return -ENOMEM;
    spans->items = items;
    spans->capacity = capacity;
    return 0;
}

void spans_add(Spans *spans, Span span) {
    if (span_ns(span) == 0)
        return;
    if (spans->count > 0 && span.start_ns <= spans_last_end(spans)) {
        spans->items[spans->count - 1].end_ns = MAX(spans_last_end(spans), span.end_ns);
        return;
    }
    if (spans_reserve(spans) < 0) {
        if (spans->count == 0)
            return;
        drop_oldest(spans, 1);
    }
    spans->items[spans->count++] = span;
}

void spans_end(Spans *spans, uint64_t end_ns) {
    assert(spans_last_end(spans) == TIME_NEVER);
    Span *last = &spans->items[spans->count - 1];
    last->end_ns = MAX(end_ns, last->start_ns);
}

void spans_forget(Spans *spans, uint64_t time_ns) {
    if (spans->count > 1 && spans->items[0].end_ns <= time_ns)
        drop_oldest(spans, MIN(spans_find(spans, time_ns), spans->count - 1));
}

void spans_done(Spans *spans) {
    free(spans->items);
    *spans = (Spans){0};
}

size_t spans_find(const Spans *spans, uint64_t time_ns) {
    size_t low = 0, high = spans->count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (spans->items[middle].end_ns <= time_ns)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

uint64_t spans_overlap_ns(const Spans *spans, Span span) {
    uint64_t overlap_ns = 0;
    SPANS_EACH_IN(part, spans, span)
        overlap_ns += span_ns(part);
    return overlap_ns;
}
