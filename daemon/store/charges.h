#pragma once

/* The history of cgroups and processes, for one tier. It is sparse: a row lists only the targets that did something
 * or could not be measured, so an idle cgroup costs nothing. A target that a row does not list did nothing, if it
 * lived then and its series was fed and there was no outage.
 *
 * Row numbers are the timeline's. The charges of a row are sorted by target, then by series. */

#include "daemon/store/sample.h"
#include "daemon/store/targets.h"
#include "daemon/store/timeline.h"

enum {
    TARGET_SLOT_BITS = 12,
    FULL_BLINDNESS = 0xffff,
};

/* What one target did in one series and one row. */
typedef struct Charge {
    uint64_t target : TARGET_NUMBER_BITS;
    uint64_t slot : TARGET_SLOT_BITS;
    uint64_t blind : 16;   /* The share of the row in which the target lived but nothing of it was measured. */
    uint64_t coverage : 8; /* The share of `count` that was counted and not estimated, as in a Sample. */
    uint64_t gap : 4;
    float count;
    union {
        float peak;       /* In a merged row. */
        float pending_ns; /* In a sample: the target's CPU time that waits for an estimate. */
    };
} Charge;

_Static_assert(sizeof(Charge) == 16, "history's size is worked out from this");

/* It holds a ratio's low and high, and no count. See ranges.h. */
static inline bool charge_is_range(const Charge *charge) {
    return charge->coverage == 0;
}

void charge_set_blind(Charge *charge, double seconds, double row_seconds);
void charge_set_coverage(Charge *charge, double coverage);

/* Charges of one target and series, added up. Zero is an empty one. */
typedef struct ChargeSum {
    double count;
    double blind_seconds;
    double weight; /* The coverage is a mean, weighted by the counts. */
    double weighted_coverage;
    double best_counted_rate;
    double best_coverage;
    Gap gap;
} ChargeSum;

void charge_sum_add(ChargeSum *sum, const Charge *charge, Tier tier, double row_seconds);
/* `seconds` is the time in which the target lived and could have been measured. */
Tally charge_sum_tally(const ChargeSum *sum, double seconds);

typedef struct ChargeRow {
    Charge *items;
    size_t count;
} ChargeRow;

/* Zero is an empty one, with no room. */
typedef struct Charges {
    Charge *items; /* Those before the oldest row's are left over, until the next compaction. */
    size_t count;
    size_t capacity;
    Ring starts; /* For each row, the index of its first charge, as a uint32_t. */
} Charges;

/* Empty when the row is not kept. */
ChargeRow charges_row(const Charges *charges, uint64_t row);
/* NULL when the row does not list them. */
Charge *charges_find(const Charges *charges, uint64_t row, uint32_t target, size_t slot);
/* How many there are from this row on. */
size_t charges_from(const Charges *charges, uint64_t row);

/* Begins the next row, which may push the oldest out. */
void charges_begin_row(Charges *charges, uint64_t row);
/* Adds to the newest row. There must be room. */
void charges_append(Charges *charges, Charge charge);
/* Gives back the room of rows that have gone, and of those that a target's `dropped_until_ns` has given up. */
void charges_compact(Charges *charges, const Targets *targets, const Timeline *timeline, Tier tier);
/* Not below `count`. After a failure nothing has changed. */
int charges_set_capacity(Charges *charges, size_t capacity);
void charges_done(Charges *charges);

/* Adds up the rows of `run` for each target and series, into the newest row of `merged`. Without `merged`, it only
 * counts how many charges that makes. */
size_t charges_merge(const Charges *charges, const Timeline *timeline, RowRun run, Charges *merged);
