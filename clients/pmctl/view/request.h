#pragma once

/* The options that stat, history and report share, turned into a query. */

#include "clients/pmctl/cli/command.h"
#include "clients/pmctl/model/frame.h"

#define OPTION_EVENTS \
    { \
        .name = "events", .letter = 'e', .argument = "LIST", .help = "events and metrics, by name or glob", \
        .is_list = true \
    }
#define OPTION_BY \
    { .name = "by", .argument = "WHAT", .help = "cpu, core, l3, socket, node, machine, cgroup, pod, process" }
#define OPTION_CGROUP \
    { .name = "cgroup", .argument = "GLOB", .help = "only what is in these cgroups, by path or name" }
#define OPTION_TOP \
    { .name = "top", .argument = "N", .help = "only the N highest cgroups, pods or processes" }
#define OPTION_CPUS \
    { .name = "cpus", .argument = "LIST", .help = "only these CPUs, as in 0-3,8" }
#define OPTION_SINCE \
    { .name = "since", .argument = "WHEN", .help = "begin 10m ago, at 14:05, yesterday, or RFC 3339" }
#define OPTION_UNTIL \
    { .name = "until", .argument = "WHEN", .help = "end then, not now" }
#define OPTION_AT \
    { .name = "at", .argument = "WHEN", .help = "the ten minutes around that time" }
#define OPTION_SORT \
    { .name = "sort", .argument = "NAME", .help = "rank the rows by this event or metric" }
#define OPTION_CSV \
    { .name = "csv", .help = "print CSV" }

typedef struct Request {
    Connection connection;
    DaemonStatus status;
    FrameQuery query;
    bool looks_back; /* Set it before opening, and --events may name what is no longer counted. */
} Request;

#define REQUEST_EMPTY ((Request){.connection = CONNECTION_CLOSED})

/* Checks the options, connects, and fills the query's rollup, CPUs and series. The rollup is `by` unless --by or
 * --cpus is given. SeriesInfo that were named and have no values here are left out, with a notice. */
int request_open(Request *request, const Invocation *call, Rollup by, bool with_metrics, Error *error);
/* The same for a command that shows several rollups, and picks their series itself. */
int request_open_for_all(Request *request, const Invocation *call, Error *error);
/* Sets the query's `cgroup`, `top` and `rank_by` from --cgroup, --top and --sort. */
int read_row_options(const Invocation *call, FrameQuery *query, Error *error);
/* As select_named(), but a name that matches nothing is a usage error. */
int select_or_refuse(const DaemonStatus *status, Rollup by, const char *names, Arena *arena, SeriesList *ret,
                     Error *error);
/* A usage error unless the daemon knows each name in --events. */
int check_event_names(const DaemonStatus *status, const Invocation *call, Error *error);
/* Sets the query's range from --at, or --since and --until, within what the daemon keeps. */
int request_range(Request *request, const Invocation *call, Error *error);
/* Runs a command anew when a reload took away a series under it. It must print nothing until it has all its answers. */
int retry_across_reloads(int (*run)(const Invocation *call, Error *error), const Invocation *call, Error *error);
/* The index of the series that --sort names, or -1 without it. */
int request_ranking(const Request *request, const Invocation *call, int *ret, Error *error);
void request_done(Request *request);

static inline void request_done_cleanup(Request *request) {
    request_done(request);
}
