#pragma once

/* The metric families. docs/metrics.md describes each. */

#include "daemon/status/health.h"
#include "daemon/metrics/number.h"
#include "daemon/metrics/template.h"
#include "daemon/runtime/run-info.h"

typedef struct GroupFlags {
    bool is_in[STATE_COUNT];
    bool is_up;
} GroupFlags;

/* Values that the store does not hold as such. They are worked out before each rendering. */
typedef struct Derived {
    GroupFlags *groups; /* The machine's, then the cgroups'. */
    Usage usage;
    bool reload_succeeded;
    uint64_t history_bytes;
    uint64_t history_reach_ns[TIER_COUNT];
} Derived;

void families_of_counts(Template *template, const Sampler *sampler);
void families_of_cgroups(Template *template, const Sampler *sampler);
void families_of_node_exporter(Template *template, const Sampler *sampler);
void families_of_descriptions(Template *template, const Sampler *sampler, const Derived *derived);
void families_of_daemon(Template *template, const Sampler *sampler, const RunInfo *info, const Derived *derived);

typedef struct Digits {
    char text[NUMBER_MAX_LENGTH];
} Digits;

static inline Digits digits_of(int number) {
    Digits digits;
    *number_write_whole(digits.text, (unsigned)number) = '\0';
    return digits;
}

static inline Source source_of_lane(const Lane *lane) {
    return (Source){&lane->total, &lane->counted};
}

/* Fractions matter for units such as joules, and not for events or bytes. */
ValueKind total_kind(const Event *event);
