#pragma once

/* The cells of history, and how they merge. */

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

#include "common/base/macros.h"
#include "common/protocol/rules.h"
#include "daemon/store/quad.h"

/* One lane of one series over one row, in 8 bytes, since these are nearly all of our memory. All zero means that the
 * series was not there.
 *
 * `packed`, from its highest bit:
 *   20 bits  the seconds that `rate` holds for: a float times 2^-64, less its two highest bits, which that makes zero
 *    8 bits  the share of those seconds in which the counter ran, in steps of 1/255
 *    4 bits  the Gap that explains the rest of the row */
typedef struct Sample {
    float rate;
    uint32_t packed;
} Sample;

/* The same for a row of seconds or minutes. */
typedef struct Summary {
    Sample mean;
    float peak;
} Summary;

enum {
    FULL_COVERAGE = 255,
    SAMPLE_GAP_MASK = 0xf,
    SAMPLE_COVERAGE_UNIT = 0x10,
    SAMPLE_COVERAGE_MASK = FULL_COVERAGE * SAMPLE_COVERAGE_UNIT,
};

#define SAMPLE_SECONDS_MASK 0xfffff000U

_Static_assert(sizeof(Sample) == 8 && sizeof(Summary) == 12, "history's size is worked out from these");
_Static_assert(GAP_COUNT - 1 <= SAMPLE_GAP_MASK, "a Gap must fit its bits");

/* Four coverages in steps. An estimate never rounds to a measurement, nor to nothing. */
static inline Ints coverage_steps(Floats coverage) {
    const Ints lowest = (Ints){0} + 1, highest = (Ints){0} + (FULL_COVERAGE - 1), full = (Ints){0} + FULL_COVERAGE;
    Ints steps = __builtin_convertvector(coverage * (float)FULL_COVERAGE + 0.5F, Ints);
    steps = ints_choose(steps < lowest, lowest, ints_choose(steps > highest, highest, steps));
    return ints_choose(coverage >= 1, full, steps);
}

/* As a float, without letting an estimate become 1. */
static inline float coverage_narrow(double coverage) {
    return coverage >= 1 ? 1 : (float)MIN(coverage, ESTIMATE_BELOW_COVERAGE);
}

/* The `packed` of four samples, but for their gaps. */
static inline Bits samples_pack(Floats seconds, Floats coverage) {
    const uint32_t half_of_last_bit = 0x800;
    Bits rounded = ((Bits)(seconds * 0x1p-64F) * 4 + half_of_last_bit) & SAMPLE_SECONDS_MASK;
    return rounded | (Bits)coverage_steps(coverage) * SAMPLE_COVERAGE_UNIT;
}

static inline Floats samples_seconds(Bits packed) {
    return (Floats)((packed & SAMPLE_SECONDS_MASK) / 4) * 0x1p64F;
}

static inline Sample sample_make(double rate, double seconds, double coverage, Gap gap) {
    return (Sample){(float)rate, samples_pack((Floats){(float)seconds}, (Floats){coverage_narrow(coverage)})[0] | gap};
}

static inline Sample sample_gap(Gap gap) {
    return (Sample){0, gap == GAP_NONE ? GAP_ABSENT : gap};
}

static inline double sample_seconds(Sample sample) {
    return samples_seconds((Bits){sample.packed})[0];
}

static inline double sample_coverage(Sample sample) {
    return (sample.packed & SAMPLE_COVERAGE_MASK) * (1.0 / SAMPLE_COVERAGE_MASK);
}

static inline Gap sample_gap_reason(Sample sample) {
    return sample.packed ? (Gap)(sample.packed & SAMPLE_GAP_MASK) : GAP_ABSENT;
}

static inline void sample_set_gap_reason(Sample *sample, Gap gap) {
    sample->packed = (sample->packed & ~(uint32_t)SAMPLE_GAP_MASK) | gap;
}

/* A merged row is final, so the estimate that a pending stretch waited for will not come. */
static inline Gap gap_once_final(Gap gap) {
    return gap == GAP_PENDING ? GAP_STARVED : gap;
}

/* Several rows of one lane or target, added up. Zero is an empty one. */
typedef struct Tally {
    double count;
    double seconds;
    double running_seconds;
    double best_counted_rate; /* The highest rate that was really counted, before any scaling. */
    double best_coverage;
    Gap gap;
} Tally;

enum {
    TALLY_MAX_ROWS = 16
};

/* Each adds a row's cells to as many tallies. */
void tally_add_samples(Tally *tallies, size_t width, const Sample *const *rows, size_t row_count);
void tally_add_summaries(Tally *tallies, size_t width, const Summary *summaries);
void tally_merge(Tally *tally, const Tally *other);
/* Both need seconds > 0. */
double tally_rate(const Tally *tally);
double tally_peak(const Tally *tally);
Summary tally_summary(const Tally *tally);

/* The rate that a peak may claim. Scaling would turn 1 ms of work, seen at 25% coverage, into a burst four times its
 * size; so the time that was not seen is taken to have run at no more than the usual rate. */
static inline double credible_rate(double counted_rate, double coverage, double usual_rate) {
    double scaled = coverage > 0 ? counted_rate / coverage : 0;
    return counted_rate + (1 - coverage) * (scaled < usual_rate ? scaled : usual_rate);
}
