#pragma once

/* One subject's value in one place over some rows. A query gives every column at once and allocates as it goes; the
 * finder wants a few cells each second, in a tick that allocates nothing. */

#include "common/protocol/incident.h"
#include "daemon/incidents/subjects.h"

/* Zero is the machine. */
typedef struct Place {
    const Target *target;
    bool is_cpu;
    size_t lane;
} Place;

#define PLACE_MACHINE ((Place){0})

static inline Place place_of_target(const Target *target) {
    return (Place){.target = target};
}

static inline Place place_of_cpu(size_t lane) {
    return (Place){.is_cpu = true, .lane = lane};
}

typedef struct Reading {
    /* NAN when it was not measured. A target's rate is over the whole time, so it is 0 if the target was not there. */
    double value;
    double peak; /* For a rate. */
    bool is_estimate;
    double lifetime; /* The share of the time in which the place was there. */
    size_t lanes;    /* How many the machine's value is the sum of. */
} Reading;

typedef struct Reader {
    const Store *store;
    Tally *scratch; /* As wide as the widest row. */
} Reader;

Reading read_rows(const Reader *reader, const Subject *subject, Place place, RowRun run);

/* What is usual over some rows: the median of the means and of the peaks of five parts of them, so that an earlier
 * burst does not count. */
typedef struct Usual {
    double mean, peak;
    double range; /* Of the parts' means. */
} Usual;

Usual read_usual(const Reader *reader, const Subject *subject, Place place, RowRun run);

/* The kept rows of a tier that have their middle in `span`. There may be none. */
RowRun rows_in(const Timeline *timeline, Tier tier, Span span);
/* The rows of seconds that reach into `span`. Their peaks allow for multiplexing, as a lone sample's cannot. */
RowRun seconds_around(const Timeline *timeline, Span span);
/* At most `count` kept rows, which end before row `end`. */
RowRun rows_before(const Timeline *timeline, Tier tier, uint64_t end, size_t count);
