#pragma once

/* The daemon's own store and finder, fed with counts as a source would feed them. There is no kernel beneath, so a day
 * takes seconds. CPUs N and N + cpus/2 are the threads of one core, and each half of the cores has an L3. */

#include "daemon/incidents/finder.h"

typedef enum StageEvent {
    CYCLES,
    INSTRUCTIONS,
    L3_MISSES,
    DTLB_WALKS,
    PAGE_FAULTS,
    CONTEXT_SWITCHES,
    EVENT_COUNT,
} StageEvent;

extern const char *const STAGE_EVENTS[EVENT_COUNT];

#define SAMPLE_NS (100 * NS_PER_MS)
#define SAMPLE_SECONDS 0.1

/* It must stay in its place. */
typedef struct Stage {
    Store store;
    Incidents incidents;
    Finder *finder;
    Series *of_machine[EVENT_COUNT], *of_cgroups[EVENT_COUNT];
    size_t cpu_count;
    uint64_t samples;
    double coverage; /* Of the hardware events. */
} Stage;

void stage_init(Stage *stage, size_t cpu_count);
void stage_done(Stage *stage);

/* With a `cgroup`, it is a process in that one. */
Target *stage_begin_target(Stage *stage, const char *id, const char *cgroup);
void stage_end_target(const Stage *stage, Target *target);

/* These add a count of each event to the sample under way. Each CPU takes one call. */
void stage_count_on_cpu(Stage *stage, size_t cpu, const double counts[EVENT_COUNT]);
void stage_count_in_target(Stage *stage, Target *target, const double counts[EVENT_COUNT], double share);
/* The finder has not seen the sample yet. */
void stage_end_sample(Stage *stage);

static inline size_t stage_l3_of(const Stage *stage, size_t cpu) {
    return cpu % (stage->cpu_count / 2) / (stage->cpu_count / 4);
}

static inline double stage_seconds(const Stage *stage) {
    return (double)stage->samples * SAMPLE_SECONDS;
}

/* The wall time of so many seconds after the start. */
int64_t stage_wall_us(double seconds);
