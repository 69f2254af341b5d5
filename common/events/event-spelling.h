#pragma once

/* The syntax of one event as `perf stat -e` takes it: HEAD, HEAD:MODIFIERS or HEAD/TERMS/MODIFIERS. What is refused
 * here is a mistake on every machine. */

#include "common/base/error.h"
#include "common/linux/counter-group.h"

enum {
    EVENT_MAX_SPELLING = 255
};

/* Those of perf's modifiers that say what is counted, in the order of the Exclusion bits; and all of them. */
#define COUNTING_MODIFIERS "ukhGHI"
#define PERF_MODIFIERS COUNTING_MODIFIERS "DeWpPSbX"
/* To libpfm4 the others can be unit masks, as in L2_LINES_IN:S, or its own modifiers: its :e detects edges. */
#define LIBPFM_MODIFIERS "ukhGH"

typedef struct Spelling {
    char head[EVENT_MAX_SPELLING + 1]; /* An event, or before slashes also a PMU. */
    /* The terms that make up a code, each `word` or `field=number`, with one comma between them. */
    char terms[EVENT_MAX_SPELLING + 1];
    char label[EVENT_MAX_SPELLING + 1]; /* Its name=. */
    bool has_slashes;
    uint32_t exclusions;
    bool pinned;
    bool exclusive;
} Spelling;

/* `modifiers` are the letters to take for modifiers. Fails with -EINVAL. */
int spelling_parse(const char *text, const char *modifiers, Spelling *ret, Error *error);

/* Reads rNNN or r0xNNN. */
bool spelling_parse_raw(const char *word, uint64_t *ret);
/* Whether it has the form mem:ADDRESS..., in which a slash comes before a length. */
bool spelling_is_breakpoint(const char *text);
