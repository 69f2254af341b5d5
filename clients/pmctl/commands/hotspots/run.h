#pragma once

/* One run of hotspots, from the choice of the period to the ranked functions. */

#include "clients/pmctl/commands/hotspots/functions.h"
#include "clients/pmctl/commands/hotspots/recording.h"

typedef struct HotspotsRequest {
    const char *socket;
    const Host *host;
    const Event *event;
    const SampleTarget *target;
    uint64_t duration_ns;
    uint64_t period; /* 0 to have it chosen. */
    bool with_stacks;
    bool by_caller; /* With stacks: rank the functions that entered the kernel. */
    int stop_fd;    /* As in RecordingPlan. */
} HotspotsRequest;

typedef enum PeriodSource {
    PERIOD_FROM_DAEMON,
    PERIOD_FROM_COUNT,
    PERIOD_FROM_USER,
} PeriodSource;

/* Set `request`, and leave the rest zero. */
typedef struct HotspotsRun {
    HotspotsRequest request;
    Arena arena;
    Recording recording;
    PeriodSource period_source;
    FunctionList functions;
    StringList notes; /* Whatever limits the trust in it. */
} HotspotsRun;

/* A run without a sample fails with -ENODATA, and says why. */
int hotspots_run(HotspotsRun *run, Error *error);
void hotspots_run_done(HotspotsRun *run);

static inline void hotspots_run_done_cleanup(HotspotsRun *run) {
    hotspots_run_done(run);
}
