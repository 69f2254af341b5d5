#include "clients/pmctl/symbols/jit-map.h"

#include <ctype.h>
#include <errno.h>
#include <string.h>

/* A piece of the file, which has no NUL at its end. */
typedef struct Span {
    const char *start, *end;
} Span;

typedef struct Claim {
    Span name;
    bool disputed;
} Claim;

static size_t span_length(Span span) {
    return (size_t)(span.end - span.start);
}

/* Takes a hexadecimal number, with or without 0x, and the blanks after it. */
static bool take_number(Span *line, uint64_t *ret) {
    if (span_length(*line) > 2 && line->start[0] == '0' && line->start[1] == 'x')
        line->start += 2;
    const char *first = line->start;
    uint64_t number = 0;
    for (; line->start < line->end && isxdigit((unsigned char)*line->start); line->start++) {
        int digit = tolower((unsigned char)*line->start);
        number = number << 4 | (uint64_t)(isdigit(digit) ? digit - '0' : digit - 'a' + 10);
    }
    const char *after = line->start;
    while (line->start < line->end && isblank((unsigned char)*line->start))
        line->start++;
    *ret = number;
    return after > first && after - first <= 16 && line->start > after;
}

static void take_line(Span line, bool is_settled, const Lookup *lookup, Claim *claims) {
    uint64_t start, size;
    if (line.start < line.end && line.end[-1] == '\r')
        line.end--;
    if (!take_number(&line, &start) || !take_number(&line, &size) || line.start == line.end)
        return;
    size_t i = first_at_least(lookup->offsets, lookup->count, start);
    for (; i < lookup->count && lookup->offsets[i] - start < size; i++) {
        Span before = claims[i].name;
        if (!is_settled && before.start)
            claims[i].disputed |=
                span_length(before) != span_length(line) || memcmp(before.start, line.start, span_length(line)) != 0;
        claims[i].name = line;
    }
}

int jit_map_find_functions(const void *bytes, size_t size, size_t settled_size, const Lookup *lookup) {
    CLEANUP(free) Claim *claims = calloc(lookup->count + 1, sizeof(*claims));
    if (!claims)
        return -ENOMEM;

    /* A last line without its end is still being written. */
    const char *text = bytes, *end;
    for (size_t at = 0; at < size && (end = memchr(text + at, '\n', size - at)); at = (size_t)(end - text) + 1)
        take_line((Span){text + at, end}, (size_t)(end - text) < settled_size, lookup, claims);

    for (size_t i = 0; i < lookup->count; i++)
        if (claims[i].name.start && !claims[i].disputed)
            lookup->shared->answers[i].name =
                lookup_add_text(lookup, claims[i].name.start, span_length(claims[i].name));
    return 0;
}
