#pragma once

/* Keeps what attribution adds to context switches under `[attribution] max_overhead`.
 *
 * Time earns credit, up to a few seconds' worth, and each switch spends what it was measured to cost. When the credit
 * runs out, the detail falls by one step: processes, cgroups, none. It rises again once the switches have been few
 * enough for a while, and that while doubles whenever a rise did not last. */

#include <stdbool.h>
#include <stdint.h>

#include "common/protocol/terms.h"
#include "daemon/bpf/shared.h"

typedef struct Governor {
    Detail detail;
    Detail wanted;
    double limit;    /* This and the next are shares of all CPUs' time. */
    double overhead; /* Over the last second or so. */
    uint64_t spent_ns;
    double credit_ns; /* For each CPU. */

    /* What a prediction needs. A rate is of switches, for each CPU and nanosecond. */
    double rate;
    double charge_ns;
    double charged_share[DETAIL_COUNT]; /* Of the switches, those that cost a charge. */
    double carried_rate[DETAIL_COUNT];  /* The usual rate, when that detail last had credit to spare. */

    uint64_t patience_ns;
    uint64_t calm_ns; /* For how long more detail would have fitted. */
    uint64_t rose_ns; /* When the detail last rose, or 0. */
} Governor;

/* A change of either setting starts afresh, at full detail. */
void governor_configure(Governor *governor, Detail wanted, double limit);

/* `work` is what all `cpus` did in the last `elapsed_ns`. With DETAIL_NONE only its switches are known. */
void governor_observe(Governor *governor, const BpfWork *work, uint64_t cpus, uint64_t elapsed_ns, uint64_t now_ns);

/* The time that a switch between two processes takes longer. */
double governor_switch_ns(const Governor *governor);
/* The overhead that this detail would have now. */
double governor_predict(const Governor *governor, Detail detail);
