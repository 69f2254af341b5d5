#pragma once

/* The metric families. docs/metrics.md describes each. */

#include "daemon/incidents/incidents.h"
#include "daemon/metrics/number.h"
#include "daemon/metrics/template.h"
#include "daemon/runtime/run-info.h"
#include "daemon/status/health.h"

typedef struct GroupFlags {
    bool is_in[STATE_COUNT];
    bool is_up;
    bool has_cpus; /* Without any online, it is neither up nor down. */
} GroupFlags;

typedef struct PeakRate {
    double rate;
    bool is_known;
} PeakRate;

/* Values that neither the store nor the status holds as such. They are worked out before each rendering. */
typedef struct Derived {
    GroupFlags *groups; /* The machine's, then the cgroups'. */
    PeakRate *peaks;    /* For each of the machine's events. */
    bool *shows_totals; /* By a target's number. Until it is set, the target's totals read as zero. */
    bool has_detail[DETAIL_COUNT];
    Usage usage;
    bool reload_succeeded;
    uint64_t history_bytes;
    uint64_t history_reach_ns[TIER_COUNT];
} Derived;

/* All that a template may point into. */
typedef struct MetricsView {
    const Store *store;
    const Status *status;
    const RunInfo *info;
    const Derived *derived;
    const Incidents *incidents;
} MetricsView;

void families_of_counts(Template *template, const MetricsView *view);
void families_of_cgroups(Template *template, const MetricsView *view);
void families_of_incidents(Template *template, const MetricsView *view);
void families_of_attribution(Template *template, const MetricsView *view);
void families_of_node_exporter(Template *template, const MetricsView *view);
void families_of_descriptions(Template *template, const MetricsView *view);
void families_of_daemon(Template *template, const MetricsView *view);

typedef struct Digits {
    char text[NUMBER_MAX_LENGTH];
} Digits;

static inline Digits digits_of(int number) {
    Digits digits;
    *number_write_whole(digits.text, (unsigned)number) = '\0';
    return digits;
}

static inline ValueRef total_of_lane(const LaneCount *lane) {
    return (ValueRef){&lane->total, &lane->has_total};
}

/* NULL when nothing here counts the event. */
static inline const Series *series_of_event(const Store *store, const WantedEvent *wanted) {
    return store_fed_series(store, wanted->event.name, wanted->scope);
}

/* Fractions matter for units such as joules, and not for events or bytes. */
ValueKind total_kind(const Event *event);
