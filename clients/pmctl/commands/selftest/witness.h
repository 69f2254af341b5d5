#pragma once

/* The two independent counts that selftest takes of a workload: its own thread's, and the daemon's for the CPU. */

#include "clients/pmctl/client/connection.h"
#include "clients/pmctl/host/host.h"

/* A copy in the arena, or words for the lack of memory. */
const char *keep_reason(Arena *arena, const char *reason);
bool has_text(const json_t *object, const char *key, const char *text);
/* Sorts them. */
uint64_t median_duration(uint64_t *durations, size_t count);

/* Running totals. Only the difference of two has meaning. */
typedef struct WitnessCount {
    double count;
    double enabled_ns, running_ns;
    const char *absent; /* Why there is no count, or NULL. It lives in the host's arena. */
} WitnessCount;

typedef struct OwnCounter {
    int fd; /* Owned. -1 when `absent` is set. */
    double scale;
    const char *absent;
} OwnCounter;

/* Counts this thread's user mode on `cpu`. An event that cannot be counted is no failure: it sets `absent`. */
int own_counter_open(const Host *host, const char *spelling, int cpu, OwnCounter *ret, Error *error);
/* Its count is not scaled for multiplexing. */
WitnessCount own_counter_read(const OwnCounter *counter);
/* The median time of one read(), in nanoseconds. */
uint64_t own_counter_read_cost(const OwnCounter *counter);

static inline void own_counter_close_cleanup(OwnCounter *counter) {
    if (counter->fd >= 0)
        counter_group_close(&counter->fd, 1);
}

typedef struct DaemonWitness {
    Connection connection;
    json_t *status;     /* Owned. NULL when `absent` is set. */
    const char *absent; /* Why no daemon takes part, or NULL. */
} DaemonWitness;

/* Having no daemon is no failure. Returns 0 or -ENOMEM. */
int daemon_witness_open(DaemonWitness *daemon, Arena *arena, const char *socket);
/* Asks for its status again. What pointed into the old one is void. */
void daemon_witness_refresh(DaemonWitness *daemon, Arena *arena);
bool daemon_witness_counts_cpu(const DaemonWitness *daemon, int cpu);
/* Why it does not count the event on that CPU, or NULL. */
const char *daemon_witness_why_not(const DaemonWitness *daemon, const char *name, int cpu);
/* Its count is already scaled. */
WitnessCount daemon_witness_read(DaemonWitness *daemon, Arena *arena, const char *event, int cpu);

static inline void daemon_witness_close_cleanup(DaemonWitness *daemon) {
    connection_close(&daemon->connection);
    json_decref(daemon->status);
}
