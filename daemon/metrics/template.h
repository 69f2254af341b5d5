#pragma once

/* Prometheus text with holes. Names and labels are written once; a scrape only copies them and fills in the numbers,
 * which it finds through pointers into the store. */

#include "common/base/buffer.h"

/* What a line's refs point at, and how they combine. */
typedef enum ValueKind {
    VALUE_COUNT,       /* uint64_t, summed. */
    VALUE_TOTAL,       /* Total, summed, in whole events. */
    VALUE_FINE_TOTAL,  /* Total, summed, with its fraction. */
    VALUE_NANOSECONDS, /* uint64_t, summed, as seconds. */
    VALUE_REAL,        /* double, averaged. */
    VALUE_FLAG,        /* bool: 1 if any is true. */
    VALUE_ONE,         /* Nothing. */
    VALUE_HEADING,
} ValueKind;

/* A line is left out while none of its refs is present. */
typedef struct ValueRef {
    const void *value;
    const bool *is_present; /* NULL for always. */
} ValueRef;

/* One without a name is left out. */
typedef struct Label {
    const char *name;
    const char *value;
} Label;

#define LABELS(...) (const Label[]){__VA_ARGS__}, sizeof((const Label[]){__VA_ARGS__}) / sizeof(Label)
#define NO_LABELS NULL, 0

/* Zero is an empty one. As with a Buffer, a lack of memory shows once, in template_render(). */
typedef struct Template {
    Buffer text;
    Buffer lines;
    Buffer extra_values;
    const char *family;
    size_t family_start;
    size_t last_named;
    bool merges;
} Template;

/* `name` must last until the next family. With `merges`, series with the same labels become one. */
void template_family(Template *template, const char *name, const char *type, const char *help, bool merges);
/* `suffix` goes after the family's name. */
void template_series(Template *template, const char *suffix, const Label *labels, size_t label_count, ValueKind kind,
                     ValueRef ref);
/* One more ref for the series that was last named. */
void template_add_value(Template *template, ValueRef ref);

/* Replaces the contents of `output`. Returns 0 or -ENOMEM. */
int template_render(const Template *template, Buffer *output);
void template_done(Template *template);
