#pragma once

/* The daemon's answer to Status: the machine, and what can be asked of its history. */

#include "clients/pmctl/client/connection.h"
#include "clients/pmctl/text/number.h"
#include "common/base/message.h"
#include "common/base/string-list.h"
#include "common/protocol/terms.h"

/* An event or a metric. */
typedef struct SeriesInfo {
    const char *name;
    const char *unit;
    const char *formula; /* NULL for an event. */
    const char *summary;
    const char *state;
    const char *reason;
    Scope scope;
    bool available; /* False when it has no values on this machine. */
    bool hardware;
    bool snapshot;
    bool fallback;
    bool has_range; /* A ratio, whose low and high are kept. */
} SeriesInfo;

typedef LIST(SeriesInfo) SeriesList;

typedef struct CountedCpu {
    int cpu, socket, core, node, l3;
    bool online;
} CountedCpu;

/* Strings are never NULL unless said, and belong to `reply`. */
typedef struct DaemonStatus {
    json_t *reply;
    Arena arena;
    const char *hostname;
    const char *cpu_name;
    const char *file; /* The history file that answers, or NULL for a daemon. */
    int64_t pid;
    int64_t now_us, started_us, oldest_us, interval_us;
    int64_t settled_us; /* History before this will not change. */
    bool paused;
    StringList notices;
    LIST(CountedCpu) cpus;
    SeriesList series;
} DaemonStatus;

/* Replaces what `status` held. */
int daemon_status_ask(DaemonStatus *status, Connection *connection, Error *error);
/* Opens `connection` and asks. */
int daemon_status_fetch(DaemonStatus *status, Connection *connection, const char *path, Error *error);
/* Appends to `series` what is no longer counted but still in the history. Returns 0 or -ENOMEM. */
int daemon_status_add_past(DaemonStatus *status, bool as_available);
void daemon_status_done(DaemonStatus *status);

static inline void daemon_status_done_cleanup(DaemonStatus *status) {
    daemon_status_done(status);
}

/* The length of the finest steps that are kept of that time. */
int64_t kept_step_at(const DaemonStatus *status, int64_t time_us);

Scope scope_of(const json_t *object);
/* "64 CPUs, 2 sockets, virtual machine" */
void describe_topology(const DaemonStatus *status, Buffer *buffer);

/* Whether its values are counts per second, which add up and have peaks. */
static inline bool series_is_rate(const SeriesInfo *series) {
    return !series->formula && !series->snapshot;
}

Quantity format_series_value(const SeriesInfo *series, double value);
/* What to write after that: "/s", " B/s", " W", " of a CPU", or nothing. */
void series_append_unit(const SeriesInfo *series, Buffer *buffer);
/* Status's `attribution`, in a sentence: the mode, what it tells apart, and what it costs. */
Message describe_attribution(const json_t *attribution);
