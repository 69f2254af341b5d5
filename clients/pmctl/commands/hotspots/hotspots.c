#include <signal.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/signalfd.h>
#include <sys/wait.h>

#include "clients/pmctl/cli/commands.h"
#include "clients/pmctl/commands/hotspots/on-incident.h"
#include "clients/pmctl/commands/hotspots/output.h"
#include "clients/pmctl/commands/hotspots/sampled-event.h"
#include "common/base/quantity.h"

enum {
    FUNCTIONS_SHOWN = 20,
    PID_LIMIT = 1 << 22,
};

static const uint64_t DEFAULT_DURATION_NS = 5 * NS_PER_SECOND;
static const uint64_t DEFAULT_PAUSE_NS = 30 * NS_PER_SECOND;

static int read_duration(const Invocation *call, uint64_t *ret_ns, Error *error) {
    *ret_ns = DEFAULT_DURATION_NS;
    if (call->operands.count > 0 && parse_duration(call->operands.items[0], ret_ns, error) < 0)
        return -ERROR_USAGE;
    if (*ret_ns < 100 * NS_PER_MS || *ret_ns > 10 * NS_PER_MINUTE)
        return usage_error(error, "hotspots samples for 100ms to 10m");
    return 0;
}

static int open_target(const Invocation *call, SampleTarget *target, Error *error) {
    const char *cgroup = option_text(call, "cgroup");
    uint64_t pid = 0;
    int r = option_count(call, "pid", 1, PID_LIMIT, &pid, error);
    if (r < 0)
        return r;
    if (cgroup && pid > 0)
        return usage_error(error, "--pid does not go with --cgroup");
    if (cgroup)
        return target_open_cgroup(target, call->arena, cgroup, error);
    return pid > 0 ? target_open_process(target, call->arena, (pid_t)pid, error) : 0;
}

/* Ctrl-C ends the sampling, and what was taken is still shown. The caller owns the descriptor. */
static int watch_for_stop(Error *error) {
    sigset_t signals;
    sigemptyset(&signals);
    sigaddset(&signals, SIGINT);
    int fd = signalfd(-1, &signals, SFD_CLOEXEC);
    if (fd < 0)
        return error_set(error, errno, "cannot watch for signals: %m");
    sigprocmask(SIG_BLOCK, &signals, NULL);
    return fd;
}

/* There is a descriptor for each CPU, and one for each file that code runs from. */
static void raise_descriptor_limit(void) {
    struct rlimit limit;
    if (getrlimit(RLIMIT_NOFILE, &limit) == 0)
        setrlimit(RLIMIT_NOFILE, &(struct rlimit){limit.rlim_max, limit.rlim_max});
}

static int sample_once(const Invocation *call, HotspotsRequest request, Error *error) {
    bool as_json = option_given(call, "json");
    uint64_t top = as_json ? SIZE_MAX : FUNCTIONS_SHOWN;
    Event event;
    CLEANUP(target_done) SampleTarget target = TARGET_MACHINE;
    int r = option_count(call, "top", 1, UINT32_MAX, &top, error);
    if (r >= 0)
        r = option_count(call, "period", 1, INT64_MAX, &request.period, error);
    if (r >= 0)
        r = sampled_event_choose(request.host, call->socket, option_text(call, "event"), &event, error);
    if (r >= 0)
        r = open_target(call, &target, error);
    if (r < 0)
        return r;

    request.event = &event;
    request.target = &target;
    request.with_stacks = option_given(call, "stacks");
    CLEANUP(hotspots_run_done) HotspotsRun run = {.request = request};
    r = hotspots_run(&run, error);
    if (r < 0)
        return r;
    if (as_json)
        return print_json(stdout, hotspots_json(&run, (size_t)top), error);
    return request.with_stacks ? hotspots_print_stacks(&run, error) : hotspots_print_text(&run, (size_t)top, error);
}

static int run_on_incident(const Invocation *call, uint64_t duration_ns, Error *error) {
    static const char *const of_one_run[] = {"event", "cgroup", "pid", "stacks", "top", "period", "json", NULL};
    uint64_t pause_ns = DEFAULT_PAUSE_NS;
    int r = options_refuse(call, of_one_run, "--on-incident", error);
    if (r >= 0)
        r = option_duration(call, "pause", &pause_ns, error);
    if (r < 0)
        return r;
    if (pause_ns < NS_PER_SECOND)
        return usage_error(error, "--pause must be at least 1s");
    raise_descriptor_limit();
    return sample_on_incident(call, duration_ns, pause_ns, error);
}

static int run_hotspots(const Invocation *call, Error *error) {
    Host host;
    HotspotsRequest request = {.socket = call->socket, .host = &host};
    int r = read_duration(call, &request.duration_ns, error);
    if (r < 0)
        return r;
    if (option_given(call, "on-incident"))
        return run_on_incident(call, request.duration_ns, error);
    if (option_given(call, "pause"))
        return usage_error(error, "--pause needs --on-incident");
    pid_t warming = option_given(call, "cgroup") || option_given(call, "pid") ? sampling_warm_up() : -1;
    r = host_load(call, &host, error);
    if (warming > 0)
        waitpid(warming, NULL, 0);
    if (r < 0)
        return r;
    CLEANUP(close) int stop_fd = watch_for_stop(error);
    if (stop_fd < 0)
        return stop_fd;
    request.stop_fd = stop_fd;
    raise_descriptor_limit();
    /* top runs us as /proc/self/exe, and we may be among our own samples. */
    prctl(PR_SET_NAME, "pmctl");
    return sample_once(call, request, error);
}

const Command command_hotspots = {
    .name = "hotspots",
    .summary = "Find the functions that cause an event",
    .usage = "[-e EVENT] [--cgroup NAME | -p PID] [--stacks] [DUR]\n"
             "--on-incident [--pause DUR] [DUR]",
    .description = "Samples one event for DUR (5s unless given) or until Ctrl-C, and prints the\n"
                   "functions that cause it. Without a target it takes the whole machine.\n"
                   "It needs root, and no daemon.\n"
                   "With --on-incident it keeps running, and samples the culprit of each step or\n"
                   "long burst that the daemon finds. 'pmctl why' then shows the functions.",
    .options =
        (const Option[]){
            {.name = "event",
             .letter = 'e',
             .argument = "EVENT",
             .help = "what to sample (l3-misses, else cycles, else cpu-clock)",
             .is_list = true},
            {.name = "cgroup", .argument = "NAME", .help = "only this unit, pod, container or cgroup path"},
            {.name = "pid", .letter = 'p', .argument = "PID", .help = "only this process and its new children"},
            {.name = "stacks", .help = "print folded stacks, for a flame graph"},
            {.name = "top", .argument = "N", .help = "show so many functions (20; in JSON, all)"},
            {.name = "period", .argument = "N", .help = "take one sample every N events"},
            {.name = "on-incident", .help = "wait for the daemon's findings, and sample their culprits"},
            {.name = "pause", .argument = "DUR", .help = "with --on-incident, rest so long after each (30s)"},
            OPTION_TABLES,
            OPTION_JSON,
            {0},
        },
    .max_operands = 1,
    .run = run_hotspots,
};
