#pragma once

/* How a source charges work to cgroups and processes. A cgroup's counts include those of the cgroups below it. */

#include "daemon/store/store.h"

/* Begins a life of the target of this name, which is new or has been there before, and gives it the name's labels.
 * The pointer holds until store_end_target(). -EEXIST if it is alive. */
int store_begin_target(Store *store, TargetName *name, uint64_t now_ns, Target **ret);
void store_end_target(Target *target, uint64_t now_ns);
/* Changes its labels. The id stays. */
void store_rename_target(Store *store, Target *target, TargetName *name);
/* Whether Prometheus gets its totals. */
void store_export_target(Store *store, Target *target, bool is_exported, uint64_t now_ns);

/* Nothing was charged to any target in this time, so a target without charges was not idle. */
void store_note_outage(Store *store, Span span, Gap gap);

/* What one read has found. */
typedef struct Work {
    double count;     /* Scaled. */
    GroupTimes times; /* The target's CPU time that the count stands for, and the part of it that was counted. */
    Span when;        /* From the previous read to this one. */
    Pending pending;  /* The part of `times.enabled_ns` that target_miss() reported as pending in earlier rows. */
    bool sees_all;    /* The source would have seen any other work of the target in these rows too. */
} Work;

/* A target that is left alone did nothing. */
void target_add(Store *store, Target *target, const Series *series, const Work *work);
/* In the row under way, this much of its CPU time was not measured. With GAP_PENDING an estimate may follow. */
void target_miss(Store *store, Target *target, const Series *series, Gap gap, uint64_t cpu_time_ns);
/* No estimate will come for what is pending. */
void target_abandon(Store *store, const Target *target, const Series *series, Pending pending, Gap gap);

/* How much of `span` the target lived while the series was fed, less outages. Gives the worst reason for the rest of
 * its life in that span. Without a `target`, it lived throughout. */
double store_watched_seconds(const Store *store, const Target *target, const Series *series, Span span, Gap *ret_gap);
