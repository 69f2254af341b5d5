#pragma once

/* Some offsets in one piece of code, and the functions that a parser has found at them.
 *
 * The answers lie in shared memory of a fixed size, so a parser in the sandbox can fill them and can do nothing else.
 * They are untrusted: read their texts only through lookup_text() and lookup_seal(). */

#include <limits.h>
#include <stdbool.h>

#include "common/base/macros.h"

enum {
    FUNCTION_NAME_MAX = 1024,
    BUILD_ID_MAX_BYTES = 64,
};

/* Where a text begins among the lookup's texts. 0 is none. */
typedef uint32_t TextIndex;

typedef struct Answer {
    bool has_address;
    uint64_t address;        /* In an ELF file, the address that the linker gave to this offset. */
    uint64_t function_start; /* Likewise, of the function around it. Without one, the same as `address`. */
    TextIndex name;
    TextIndex module; /* In the kernel. */
} Answer;

/* How an ELF file is matched with its debug file. The texts are empty where the file has none. */
typedef struct DebugIdentity {
    char build_id[2 * BUILD_ID_MAX_BYTES + 1];
    char link[NAME_MAX + 1];
    uint32_t link_crc;
} DebugIdentity;

typedef struct SharedAnswers {
    DebugIdentity identity;
    size_t texts_used;
    TextIndex newest_text;
    Answer answers[];
} SharedAnswers;

typedef struct Lookup {
    const uint64_t *offsets; /* Borrowed. In rising order. */
    size_t count;
    SharedAnswers *shared;
    char *texts;
    size_t texts_size;
} Lookup;

int lookup_init(Lookup *lookup, const uint64_t *offsets, size_t count);
void lookup_done(Lookup *lookup);

static inline void lookup_done_cleanup(Lookup *lookup) {
    lookup_done(lookup);
}

/* For parsers. It cuts a long text short, and gives 0 when there is no more room. */
TextIndex lookup_add_text(const Lookup *lookup, const char *text, size_t length);
/* The index of the first of the sorted `values` that is at least `value`, or `count`. */
size_t first_at_least(const uint64_t *values, size_t count, uint64_t value);

/* Call it after each parser. It ends every text, and empties a build id or a link that could lead a path astray. */
void lookup_seal(const Lookup *lookup);
/* NULL for none. */
const char *lookup_text(const Lookup *lookup, TextIndex index);
bool lookup_is_complete(const Lookup *lookup);
/* Drops what a parser that failed has left. */
void lookup_forget(const Lookup *lookup);
