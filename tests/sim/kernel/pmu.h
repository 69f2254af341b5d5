#pragma once

/* The PMU drivers: which events they take, and what those count. Their tables come from the test's side. */

#include <jansson.h>
#include <linux/perf_event.h>

#include "tests/sim/kernel/model.h"

typedef enum PmuKind {
    PMU_SOFTWARE,
    PMU_CORE,
    PMU_UNCORE,
} PmuKind;

typedef struct Pmu {
    uint32_t type;
    PmuKind kind;
    /* For a config that is not in `codes`. With 0, it opens and counts nothing. */
    int offcore; /* The config of the event that needs a response register, or 0. */
    int unknown_errno;
    int no_exclude, arm, perf_metrics;
    json_t *generic;     /* [[type, config, the raw config or a negative errno], ...] */
    json_t *codes;       /* [[config, signal, weight, is a snapshot], ...] */
    json_t *constraints; /* [[mask, value, counters], ...]: the first whose value is config & mask */
    Context *contexts[MAX_CPUS];
    struct Pmu *next;
} Pmu;

void pmu_add(json_t *description);

/* perf_init_event(): fills in what the driver decides. `event->cpu` and `event->leader` are set. */
int pmu_init_event(Event *event, const struct perf_event_attr *attr);
/* Where the event's PMU counts for its CPU. */
Context *pmu_context(const Event *event);
/* Whether a CPU that shares this context is online. */
bool pmu_context_is_online(const Context *context);
/* The contexts that `cpu` has a part in. Returns how many. */
size_t pmu_contexts_of(const Cpu *cpu, Context **contexts, size_t room);
