#pragma once

/* Work whose event counts are known in advance. */

#include <stdbool.h>

#include "common/base/error.h"

typedef enum Run {
    RUN_COLD, /* The first, after whatever the workload can drop from caches, TLBs or page tables was dropped. */
    RUN_WARM,
    RUN_KINDS
} Run;

typedef struct Range {
    double low, high;
} Range;

typedef struct Expectation {
    const char *event;
    Range per_step[RUN_KINDS];
} Expectation;

/* The memory that a workload runs on. Zero is none. */
typedef struct Field {
    char *memory; /* An owned mapping. */
    size_t size;
    size_t stride; /* The memory is cut into places of this size, with one pointer in each. */
    void *cursor;  /* Where the chase goes on. */
    uint64_t steps;
} Field;

typedef struct Workload {
    const char *name;
    const char *summary;
    const char *step; /* What one step is, in the singular. */
    bool needs_l3_size;
    bool must_stay_cached;       /* The warm range holds only while nobody else evicts the memory. */
    bool is_portable;            /* Whether the counts hold without the assembly loops. */
    Expectation expectations[2]; /* The second may be empty. */
    /* Sets `steps`, and maps and fills the memory. */
    int (*prepare)(Field *field, uint64_t l3_bytes, Error *error);
    /* Not counted: it comes before each run. May be NULL. */
    void (*set_up)(Field *field, Run run);
    void (*run)(Field *field);
} Workload;

/* Ends with {0}. */
extern const Workload WORKLOADS[];
#define NOT_PORTABLE "this workload is written for x86-64 and arm64 only"

/* The name must be one of theirs. */
const Workload *workload_named(const char *name);

/* Maps `size` bytes, and links one pointer in each `stride` of them into a single random cycle. */
int field_link(Field *field, size_t size, size_t stride, bool huge_pages, Error *error);
void field_done(Field *field);

static inline void field_done_cleanup(Field *field) {
    field_done(field);
}
