#include "clients/pmctl/commands/selftest/costs.h"

#include <fcntl.h>
#include <math.h>
#include <sys/resource.h>
#include <sys/wait.h>

#include "common/linux/os.h"

/* Time for an idle CPU to fall asleep again, as it does between two ticks. */
#define BETWEEN_SWEEPS_NS (10 * NS_PER_MS)

enum {
    TIMED_SWEEPS = 21,
    /* So few that the daemon does not take them for a storm of switches, and back off. */
    TIMED_BATCHES = 11,
    ROUND_TRIPS_IN_BATCH = 40,
};

typedef struct Sweeper {
    int *fds; /* Owned, each too. */
    size_t count;
} Sweeper;

static void sweeper_done_cleanup(Sweeper *sweeper) {
    counter_group_close(sweeper->fds, sweeper->count);
    free(sweeper->fds);
}

/* A large machine has more CPUs than a process may have descriptors by default. */
static void raise_descriptor_limit(void) {
    struct rlimit limit;
    if (getrlimit(RLIMIT_NOFILE, &limit) >= 0)
        setrlimit(RLIMIT_NOFILE, &(struct rlimit){limit.rlim_max, limit.rlim_max});
}

/* Returns why it could not, or NULL. */
static const char *open_on_each_cpu(const Host *host, const Event *event, Sweeper *sweeper) {
    CPU_LIST_FOREACH(cpu, &host->online) {
        int core_type = event->kind == PMU_CORE ? machine_core_type_of(&host->machine, cpu) : 0;
        if (core_type < 0)
            return "the core type of a CPU is not known";
        const EventCode *code = &event->codes.items[core_type];
        if (code->missing)
            return code->missing;
        const GroupRequest request = {.cpu = cpu, .count = 1, .events = {code->encoding}};
        size_t failed;
        int r = counter_group_open(&request, &sweeper->fds[sweeper->count], &failed);
        if (r < 0)
            return keep_reason(host->arena,
                               describe_open_failure(&host->machine, &host->privilege, event->kind, true, r).text);
        sweeper->count++;
    }
    return NULL;
}

static int time_sweep(const Host *host, Costs *costs, Error *error) {
    /* One instructions counter fits beside the daemon's on most CPUs, and only for a moment takes turns with them. */
    const char *spelling = host->machine.has_core_pmu ? "instructions" : "page-faults";
    Event event;
    int r = host_resolve(host, spelling, &event, error);
    if (r < 0)
        return r;
    CLEANUP(sweeper_done) Sweeper sweeper = {.fds = calloc(cpu_list_count(&host->online) + 1, sizeof(int))};
    if (!sweeper.fds)
        return error_no_memory(error);
    raise_descriptor_limit();
    costs->no_sweep = open_on_each_cpu(host, &event, &sweeper);
    if (costs->no_sweep)
        return 0;

    uint64_t durations[TIMED_SWEEPS];
    for (size_t i = 0; i < TIMED_SWEEPS; i++) {
        os_sleep_ns(BETWEEN_SWEEPS_NS);
        uint64_t started_ns = os_now_ns();
        GroupReading reading;
        for (size_t k = 0; k < sweeper.count; k++)
            counter_group_read(sweeper.fds[k], 1, &reading);
        durations[i] = os_now_ns() - started_ns;
    }
    costs->sweep_us = (double)median_duration(durations, TIMED_SWEEPS) / NS_PER_US;
    costs->swept_cpus = sweeper.count;
    costs->swept_event = spelling;
    return 0;
}

typedef struct Pipe {
    int fds[2];
} Pipe;

static void pipe_close_cleanup(Pipe *ends) {
    for (size_t i = 0; i < ELEMENTS(ends->fds); i++)
        if (ends->fds[i] >= 0)
            close(take_fd(&ends->fds[i]));
}

static bool time_round_trips(int out, int in, uint64_t *ret_ns) {
    char byte = 0;
    uint64_t started_ns = os_now_ns();
    for (size_t i = 0; i < ROUND_TRIPS_IN_BATCH; i++)
        if (write(out, &byte, 1) != 1 || read(in, &byte, 1) != 1)
            return false;
    *ret_ns = os_now_ns() - started_ns;
    return true;
}

/* The child inherits the one CPU, so each byte takes a switch. */
static int time_switch(Costs *costs, Error *error) {
    CLEANUP(pipe_close) Pipe there = {{-1, -1}};
    CLEANUP(pipe_close) Pipe back = {{-1, -1}};
    pid_t child = pipe2(there.fds, O_CLOEXEC) < 0 || pipe2(back.fds, O_CLOEXEC) < 0 ? -1 : fork();
    if (child < 0)
        return error_set(error, errno, "cannot start a process: %m");
    if (child == 0) {
        char byte;
        close(there.fds[1]);
        while (read(there.fds[0], &byte, 1) == 1 && write(back.fds[1], &byte, 1) == 1) {
        }
        _exit(EXIT_SUCCESS);
    }
    close(take_fd(&back.fds[1]));

    uint64_t durations[TIMED_BATCHES];
    bool is_timed = true;
    for (size_t i = 0; is_timed && i < TIMED_BATCHES; i++)
        is_timed = time_round_trips(there.fds[1], back.fds[0], &durations[i]);
    pipe_close_cleanup(&there);
    waitpid(child, NULL, 0);
    if (!is_timed)
        return error_set(error, ECANCELED, "the process that was to be switched to was killed");
    costs->switch_ns = (double)median_duration(durations, TIMED_BATCHES) / (2 * ROUND_TRIPS_IN_BATCH);
    return 0;
}

int costs_measure(const Host *host, DaemonWitness *daemon, Costs *ret, Error *error) {
    *ret = (Costs){.sweep_us = NAN, .switch_ns = NAN, .attribution_ns = NAN};
    int r = time_switch(ret, error);
    /* Second, so that a tick has told the daemon what those switches cost. */
    if (r >= 0)
        r = time_sweep(host, ret, error);
    if (r < 0)
        return r;
    daemon_witness_refresh(daemon, host->arena);
    const json_t *attribution = json_object_get(daemon->status, "attribution");
    const json_t *added_us = json_object_get(attribution, "switch_us");
    if (json_is_number(added_us) && has_text(attribution, "detail", "processes"))
        ret->attribution_ns = json_number_value(added_us) * NS_PER_US;
    return 0;
}
