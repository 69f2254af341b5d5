/* The daemon's timer on virtual time, and the channel by which a test runs commands and lets that time pass.
 *
 * A request is one line of JSON: {"commands": [...], "advance_ns": N, "timed": B}. The reply comes when the commands
 * have run and the time has passed. Time passes only while the daemon has nothing else to do. */

#include "daemon/runtime/ticker.h"

#include <errno.h>
#include <string.h>

#include "common/linux/os.h"
#include "tests/sim/kernel/clock.h"
#include "tests/sim/kernel/commands.h"
#include "tests/sim/kernel/cpus.h"
#include "tests/sim/kernel/faults.h"
#include "tests/sim/kernel/heap.h"
#include "tests/sim/kernel/perf.h"
#include "tests/sim/kernel/require.h"

#define NEVER UINT64_MAX

struct Ticker {
    void (*wake)(void *userdata);
    void *userdata;
    uint64_t deadline_ns;
    sd_event_source *requests, *advancer, *real_timer;
    FILE *channel;

    /* The request under way. */
    uint64_t target_ns;
    json_t *results;
    json_t *timings;
};

static void arm_real_timer(const Ticker *ticker) {
    if (!clock_flows() || ticker->deadline_ns == NEVER)
        return;
    uint64_t now_ns = os_now_ns();
    uint64_t wait_ns = ticker->deadline_ns > now_ns ? ticker->deadline_ns - now_ns : 0;
    sd_event_source_set_time(ticker->real_timer, (clock_real_ns() + wait_ns) / NS_PER_US + 1);
    sd_event_source_set_enabled(ticker->real_timer, SD_EVENT_ONESHOT);
}

void ticker_schedule(Ticker *ticker, uint64_t deadline_ns) {
    ticker->deadline_ns = deadline_ns;
    arm_real_timer(ticker);
}

static void wake_daemon(Ticker *ticker) {
    ticker->deadline_ns = NEVER;
    ticker->wake(ticker->userdata);
}

/* The machine catches up first, and the same reads are made again afterwards: the difference is the daemon's work. */
static void wake_daemon_timed(Ticker *ticker) {
    cpus_sync();
    perf_note_reads();
    uint64_t reads = perf_use.reads;
    uint64_t start_ns = clock_real_ns();
    wake_daemon(ticker);
    uint64_t woken_ns = clock_real_ns();
    perf_repeat_reads();
    uint64_t repeated_ns = clock_real_ns();

    simulator_at_work = true;
    json_array_append_new(ticker->timings,
                          json_pack("[IIII]", (json_int_t)os_now_ns(), (json_int_t)(woken_ns - start_ns),
                                    (json_int_t)(repeated_ns - woken_ns), (json_int_t)(perf_use.reads - reads)));
    simulator_at_work = false;
}

static int on_real_timer(UNUSED sd_event_source *source, UNUSED uint64_t usec, void *userdata) {
    Ticker *ticker = userdata;
    if (os_now_ns() >= ticker->deadline_ns)
        wake_daemon(ticker);
    else
        arm_real_timer(ticker);
    return 0;
}

static void reply(Ticker *ticker) {
    simulator_at_work = true;
    json_t *message = json_pack("{so so* sI}", "results", TAKE(ticker->results), "timings", TAKE(ticker->timings),
                                "kernel_ns", (json_int_t)clock_kernel_ns());
    char *line = json_dumps(message, JSON_COMPACT);
    REQUIRE(dprintf(fileno(ticker->channel), "%s\n", line) > 0, "the test has gone");
    free(line);
    json_decref(message);
    simulator_at_work = false;
    sd_event_source_set_enabled(ticker->advancer, SD_EVENT_OFF);
    arm_real_timer(ticker);
}

static int on_idle(UNUSED sd_event_source *source, void *userdata) {
    Ticker *ticker = userdata;
    uint64_t now_ns = os_now_ns();
    uint64_t next_ns = MIN(ticker->deadline_ns, ticker->target_ns);
    if (next_ns > now_ns)
        clock_pass(next_ns - now_ns);
    if (ticker->deadline_ns > ticker->target_ns)
        reply(ticker);
    else if (ticker->timings)
        wake_daemon_timed(ticker);
    else
        wake_daemon(ticker);
    return 0;
}

static json_t *receive(FILE *channel) {
    CLEANUP(free) char *line = NULL;
    size_t capacity = 0;
    REQUIRE(getline(&line, &capacity, channel) > 0, "the test has gone");
    return json_loads(line, 0, NULL);
}

static int on_request(UNUSED sd_event_source *source, UNUSED int fd, UNUSED uint32_t events, void *userdata) {
    Ticker *ticker = userdata;
    json_t *commands = NULL;
    json_int_t advance_ns = 0;
    int timed = 0;

    simulator_at_work = true;
    json_t *request = receive(ticker->channel);
    REQUIRE(json_unpack(request, "{so sI sb !}", "commands", &commands, "advance_ns", &advance_ns, "timed", &timed) ==
                0,
            "bad request");
    ticker->results = commands_run(commands);
    ticker->timings = timed ? json_array() : NULL;
    json_decref(request);
    simulator_at_work = false;

    ticker->target_ns = os_now_ns() + (uint64_t)advance_ns;
    if (advance_ns > 0)
        sd_event_source_set_enabled(ticker->advancer, SD_EVENT_ON);
    else
        reply(ticker);
    return 0;
}

static bool add_sources(Ticker *ticker, sd_event *loop) {
    return sd_event_add_io(loop, &ticker->requests, fileno(ticker->channel), EPOLLIN, on_request, ticker) >= 0 &&
           sd_event_source_set_priority(ticker->requests, SD_EVENT_PRIORITY_IDLE + 1) >= 0 &&
           sd_event_add_defer(loop, &ticker->advancer, on_idle, ticker) >= 0 &&
           sd_event_source_set_priority(ticker->advancer, SD_EVENT_PRIORITY_IDLE + 1) >= 0 &&
           sd_event_source_set_enabled(ticker->advancer, SD_EVENT_OFF) >= 0 &&
           sd_event_add_time(loop, &ticker->real_timer, CLOCK_MONOTONIC, NEVER, 1, on_real_timer, ticker) >= 0;
}

int ticker_new(sd_event *loop, void (*wake)(void *userdata), void *userdata, Ticker **ret) {
    const char *channel = getenv("PMUD_SIM_CHANNEL");
    REQUIRE(channel, "PMUD_SIM_CHANNEL is not set");
    Ticker *ticker = malloc(sizeof(*ticker));
    if (!ticker)
        return -ENOMEM;

    simulator_at_work = true;
    *ticker = (Ticker){.wake = wake, .userdata = userdata, .deadline_ns = NEVER};
    ticker->channel = fdopen((int)strtol(channel, NULL, 10), "r");
    simulator_at_work = false;
    /* What this allocates is the loop's, and so the program's. */
    faults_suspended = true;
    REQUIRE(ticker->channel && add_sources(ticker, loop), "cannot listen to the test");
    faults_suspended = false;
    *ret = ticker;
    return 0;
}

void ticker_free(Ticker *ticker) {
    if (!ticker)
        return;
    sd_event_source_disable_unref(ticker->requests);
    sd_event_source_disable_unref(ticker->advancer);
    sd_event_source_disable_unref(ticker->real_timer);
    simulator_at_work = true;
    json_decref(ticker->results);
    json_decref(ticker->timings);
    fclose(ticker->channel);
    simulator_at_work = false;
    free(ticker);
}
