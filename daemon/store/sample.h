#pragma once

/* The cells of history, and how they merge. */

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

#include "common/base/macros.h"
#include "common/protocol/terms.h"
#include "daemon/store/quad.h"

/* One series over one row, in 8 bytes, since these are nearly all of our memory. All zero means absent. */
typedef struct Sample {
    float rate;
    /* The seconds that `rate` holds for (a float's top 21 bits after its sign), the share of them in which the counter
     * ran (8 bits), and the Gap that explains the rest of the row (3 bits). */
    uint32_t packed;
} Sample;

typedef struct Summary {
    Sample mean;
    float peak;
} Summary;

enum {
    FULL_COVERAGE = 255
};

/* The `packed` of four samples, but for their gaps. */
static inline Bits samples_pack(Floats seconds, Floats coverage) {
    /* An estimate never rounds to a measurement, nor to nothing. A true comparison is -1. */
    Ints steps = __builtin_convertvector(coverage * (float)FULL_COVERAGE + 0.5F, Ints);
    steps += (steps == FULL_COVERAGE) - (steps == 0);
    steps = ints_choose(coverage >= 1, (Ints){0} + FULL_COVERAGE, steps);
    return (((Bits)seconds + 0x200) & ~0x3ffU) * 2 | (Bits)steps * 8;
}

static inline Sample sample_make(double rate, double seconds, double coverage, Gap gap) {
    float narrow = coverage >= 1 ? 1 : (float)MIN(coverage, 0.999);
    return (Sample){(float)rate, samples_pack((Floats){(float)seconds}, (Floats){narrow})[0] | gap};
}

static inline Sample sample_gap(Gap gap) {
    return (Sample){0, gap};
}

static inline double sample_seconds(Sample sample) {
    uint32_t bits = sample.packed >> 11 << 10;
    float seconds;
    memcpy(&seconds, &bits, sizeof(seconds));
    return seconds;
}

static inline double sample_coverage(Sample sample) {
    return (sample.packed >> 3 & 0xff) * (1.0 / FULL_COVERAGE);
}

static inline Gap sample_gap_reason(Sample sample) {
    return sample.packed ? (Gap)(sample.packed & 7) : GAP_ABSENT;
}

static inline void sample_set_gap_reason(Sample *sample, Gap gap) {
    sample->packed = (sample->packed & ~7U) | gap;
}

/* Several rows of one series, merged. */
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
