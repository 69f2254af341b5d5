#pragma once

/* A made-up server: services whose load is noisy, drifts and repeats, and jobs that come and go by a timer.
 * docs/findings.md gives the ranges. None of it was measured on a real machine. */

#include "tests/findings/dice.h"
#include "tests/findings/stage.h"

enum {
    SERVER_CPUS = 16,
    STEADY_SERVICES = 10,
    JOBS = 3,
    /* The last is for a service that comes with an incident. */
    SERVICE_COUNT = STEADY_SERVICES + JOBS + 1,
    MOST_THREADS = 4,
};

/* A random walk that is pulled back to 0. */
typedef struct Drift {
    double value, deviation, seconds;
} Drift;

/* What an incident does to a service. Zero is nothing. */
typedef struct Trouble {
    double extra[EVENT_COUNT]; /* Per second, in its second process. */
    double slowdown;           /* The share of its IPC that it loses. */
    double more_misses;        /* A share of its own L3 misses. */
} Trouble;

typedef struct Workload {
    char path[64], process_names[2][32];
    Target *cgroup, *processes[2];

    size_t cpus[MOST_THREADS], thread_count;
    bool roams;
    double rates[EVENT_COUNT]; /* Its usual ones. */
    double jitter;
    Drift load_drift, ipc_drift, miss_drift;
    double wave_seconds, wave_height, wave_phase;
    bool wave_is_square;
    double spike_seconds, spike_factor;             /* As by a garbage collector. 0 for none. */
    double job_period, job_seconds, job_first_time; /* 0 for a steady service. */

    double level, ipc_level, miss_level; /* In this second. */
    bool is_wanted;                      /* For the last service. */
    Trouble trouble;
} Workload;

/* It must stay in its place. */
typedef struct Server {
    Stage stage;
    Dice dice;
    Workload services[SERVICE_COUNT];
    double day_phase, scaling_error;
    bool has_processes; /* They take most of the time, and matter only around an incident. */
} Server;

void server_init(Server *server, uint64_t seed);
void server_run_until(Server *server, double seconds);
/* Of its steady services. */
double server_usual_rate(const Server *server, StageEvent event);
