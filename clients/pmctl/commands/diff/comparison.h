#pragma once

/* The time before a moment against the time after it, for each event and metric in each place. */

#include "clients/pmctl/model/grid.h"

typedef struct Windows {
    int64_t start_us, at_us, end_us;
} Windows;

typedef enum Significance {
    DIFFERENCE_CLEAR,
    DIFFERENCE_NOISE,
    DIFFERENCE_UNJUDGED, /* Too little was measured to tell. */
    DIFFERENCE_STARTED,  /* The cgroup was not there before. */
    DIFFERENCE_ENDED,
} Significance;

typedef struct Difference {
    const char *cgroup; /* NULL for the machine. */
    const char *title;
    SeriesInfo series;
    FrameCell before, after;
    double noise; /* How far the two may differ by chance, or NAN. */
    Significance significance;
    double size; /* To order by. */
} Difference;

typedef LIST(Difference) DifferenceList;

/* Compares the machine and each cgroup, in the series that `events` names or else in all. The largest change comes
 * first, and what is within the noise after all others. */
int comparison_make(Connection *connection, const DaemonStatus *status, const char *events, const Windows *windows,
                    Arena *arena, DifferenceList *ret, Error *error);

/* How far the means of two runs of consecutive steps may differ by chance. NAN when a run has too few values. */
double difference_noise(const double *before, size_t before_count, const double *after, size_t after_count);
