#pragma once

/* Gathers a sample's rows by process, and charges the top ones. What the others did stays in the machine's count. */

#include "daemon/bpf/shared.h"
#include "daemon/source/bpf/share.h"
#include "daemon/source/series-keys.h"

typedef struct SampledProcess SampledProcess;

/* Set the first two, and leave the rest zero. */
typedef struct ProcessCharges {
    Store *store;
    const HeldSeries *series;

    SampledProcess *items;
    Share *shares;     /* A row of series for each. */
    uint32_t *buckets; /* Twice as many, each an index plus one, or 0. */
    size_t count;
    size_t capacity; /* A power of two. */
    bool was_blind;  /* In a part of this sample, processes were not told apart. */
} ProcessCharges;

/* `cgroup` names the cgroup that was charged for the row, and may be NULL. */
void process_charges_add(ProcessCharges *charges, const BpfRow *row, TargetName *cgroup, const Share *shares);
/* Ends the sample. */
void process_charges_hand_on(ProcessCharges *charges, Span when);
/* Ends the lives of the processes that were last among the top before this row of samples. */
void process_charges_retire(const ProcessCharges *charges, uint64_t row, uint64_t now_ns);
/* Forgets the sample under way. */
void process_charges_done(ProcessCharges *charges);
