#pragma once

/* The samples, added up by process and stack. */

#include "clients/pmctl/commands/hotspots/processes.h"

enum {
    STACK_MAX_DEPTH = 256
};

/* A sampled place in some code. Its file has it in a tree. */
typedef struct Location {
    CodePlace place;
    /* Set by name_locations(). */
    const char *function;
    const char *object;
    bool is_named; /* Otherwise `function` only says where it is. */
} Location;

static inline bool location_is_in_kernel(const Location *location) {
    return location->place.file->kind == CODE_KERNEL;
}

typedef struct SampledStack {
    const ProcessLabel *process;
    uint64_t samples;
    double weight; /* The events that they stand for. */
    size_t depth;
    Location *frames[]; /* Innermost first. Without stacks there is only that one. */
} SampledStack;

/* Zero is empty. */
typedef struct Tally {
    Arena arena;
    LIST(SampledStack *) stacks;
    void *tree;
    size_t bytes;
    uint64_t samples, exact_samples;
    uint64_t first_sample_ns; /* By the clock of the records. */
    double weight, squared_weight;
    /* Samples that found no room within the limit on memory. */
    uint64_t dropped;
    double dropped_weight;
} Tally;

/* Returns 0 or -ENOMEM. */
int tally_add(Tally *tally, Processes *processes, const SampleRecord *sample, bool has_chain, uint64_t weight);
void tally_done(Tally *tally);
