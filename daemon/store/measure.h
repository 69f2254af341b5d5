#pragma once

/* A measure is a name that a query can ask for: an event or a metric. One that is no longer counted stays for as long
 * as history may have it. */

#include "common/base/string-list.h"
#include "daemon/store/series.h"

typedef struct Measure {
    const char *name;
    Scope scope;
    const char *unit;
    /* Up to when it has values: TIME_NEVER while it is counted, and 0 if this machine never could. */
    uint64_t until_ns;
    bool is_configured;
    bool has_false_past; /* What was counted under this name is wrong, and is not to be kept. */

    /* An event: */
    const char *meaning;
    bool is_gauge;
    /* A metric: */
    const char *formula; /* NULL for an event. */
    StringList inputs;   /* Names of events, in the formula's order. */
} Measure;

/* Zero is an empty list. */
typedef struct Measures {
    Arena arena;
    LIST(Measure) list;
} Measures;

/* Copies it. */
int measures_add(Measures *measures, const Measure *measure);
/* Adds those of `earlier` that have values after `oldest_ns`, and none under their name in `measures`, as ended by
 * `now_ns`. */
int measures_keep_past(Measures *measures, const Measures *earlier, uint64_t oldest_ns, uint64_t now_ns);
void measures_done(Measures *measures);

static inline void measures_done_cleanup(Measures *measures) {
    measures_done(measures);
}

/* An event before a metric, whose name may be in any letter case. NULL when there is none. */
const Measure *measures_find(const Measures *measures, const char *name, bool for_cgroups);

static inline bool measure_is_counted(const Measure *measure) {
    return measure->until_ns == TIME_NEVER;
}
