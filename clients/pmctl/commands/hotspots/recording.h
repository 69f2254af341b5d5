#pragma once

/* Takes the samples of one run. */

#include "clients/pmctl/commands/hotspots/sampling.h"
#include "clients/pmctl/commands/hotspots/tally.h"

typedef struct RecordingPlan {
    uint64_t duration_ns;
    uint64_t period;
    double aim;  /* Samples per second, for the flood guard; 0 keeps the period whatever comes. */
    int stop_fd; /* Borrowed, or -1. Input here ends the run early. */
} RecordingPlan;

/* Zero before the run. */
typedef struct Recording {
    CodeFiles files;
    Processes processes;
    Tally tally;
    SamplingTotals totals;
    uint64_t started_wall_ns, first_sample_wall_ns, duration_ns;
    uint64_t first_period, last_period;
    uint64_t throttles;
} Recording;

/* The events are closed again when it returns. */
int recording_run(Recording *recording, Sampling *sampling, RecordingPlan plan, Error *error);
void recording_done(Recording *recording);

static inline void recording_done_cleanup(Recording *recording) {
    recording_done(recording);
}
