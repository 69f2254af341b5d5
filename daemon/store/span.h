#pragma once

/* Stretches of time on the clock of os_now_ns(), and sets of them. */

#include <stdbool.h>

#include "common/base/macros.h"

/* The end of a span that still goes on. */
#define TIME_NEVER UINT64_MAX

typedef struct Span {
    uint64_t start_ns;
    uint64_t end_ns;
} Span;

static inline uint64_t span_ns(Span span) {
    return span.end_ns > span.start_ns ? span.end_ns - span.start_ns : 0;
}

static inline double span_seconds(Span span) {
    return (double)span_ns(span) / NS_PER_SECOND;
}

static inline uint64_t span_middle(Span span) {
    return span.start_ns + span_ns(span) / 2;
}

/* Its length is 0 when they do not meet. */
static inline Span span_intersect(Span a, Span b) {
    return (Span){MAX(a.start_ns, b.start_ns), MIN(a.end_ns, b.end_ns)};
}

/* In order of time, and apart from each other. Zero is an empty set. */
typedef struct Spans {
    Span *items;
    size_t count;
    size_t capacity;
} Spans;

/* Makes sure that the next spans_add() loses nothing. */
int spans_reserve(Spans *spans);
/* Joins it to the last span if they touch. When memory runs out, the oldest span makes room. */
void spans_add(Spans *spans, Span span);
/* Ends the last span, which must still go on. */
void spans_end(Spans *spans, uint64_t end_ns);
/* Drops those that end before `time_ns`, but never the last. */
void spans_forget(Spans *spans, uint64_t time_ns);
void spans_done(Spans *spans);

/* The index of the first span that ends after `time_ns`, or the count. */
size_t spans_find(const Spans *spans, uint64_t time_ns);
/* How much of `span` lies in the set. */
uint64_t spans_overlap_ns(const Spans *spans, Span span);

/* 0 for an empty set. */
static inline uint64_t spans_last_end(const Spans *spans) {
    return spans->count > 0 ? spans->items[spans->count - 1].end_ns : 0;
}

/* Declares `part` as each piece of `span` that lies in the set. */
#define SPANS_EACH_IN(part, spans, span) \
    for (size_t part##_at = spans_find(spans, (span).start_ns), part##_once = 1; \
         part##_at < (spans)->count && (spans)->items[part##_at].start_ns < (span).end_ns; \
         part##_at++, part##_once = 1) \
        for (const Span part = span_intersect((spans)->items[part##_at], span); part##_once; part##_once = 0)
