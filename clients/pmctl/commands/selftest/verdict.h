#pragma once

/* Whether a count agrees with what a workload must have caused. */

#include "clients/pmctl/commands/selftest/witness.h"
#include "clients/pmctl/commands/selftest/workloads.h"

/* The higher one prevails when verdicts are combined. */
typedef enum CheckVerdict {
    VERDICT_UNAVAILABLE,
    VERDICT_PASS,
    VERDICT_FAIL,
    VERDICT_KINDS
} CheckVerdict;

const char *verdict_name(CheckVerdict verdict);

typedef struct Judgement {
    CheckVerdict verdict;
    double count; /* Scaled. NAN when unavailable. */
    double coverage;
    const char *reason; /* Why it is unavailable or failed, or NULL. */
} Judgement;

/* A thread's own count must lie in the range. */
Judgement judge_own(Range expected, WitnessCount before, WitnessCount after);
/* Too many misses in a warm run are the truth when the clock agrees: other users of the cache evicted the memory. */
Judgement excuse_eviction(Judgement warm, Range expected, const double step_ns[static RUN_KINDS]);
/* The daemon also counts the kernel and whatever else ran on that CPU, so its count can only be too low. */
Judgement judge_daemon(Range expected, WitnessCount before, WitnessCount after);

/* What the daemon has charged to one process. */
typedef struct ChargedCount {
    double count; /* Scaled. */
    double coverage;
    bool has_gap;
    double unnamed; /* What the processes that found no room among the top ones have counted together. */
} ChargedCount;

Judgement judge_charged(Range expected, ChargedCount charged);
Judgement judge_unavailable(const char *reason);
