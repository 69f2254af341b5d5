/* The daemon's timers on virtual time, and the channel by which a test runs commands and lets that time pass.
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
    Ticker *next;
};

/* It lives from the first ticker's start to the last one's end. */
static struct {
    Ticker *tickers; /* The oldest first, which is the sampler's. */
    sd_event_source *requests, *advancer, *real_timer;
    FILE *channel;

    /* The request under way. */
    uint64_t target_ns;
    json_t *results;
    json_t *timings;
} driver;

static Ticker *next_due(void) {
    Ticker *earliest = driver.tickers;
    for (Ticker *ticker = driver.tickers; ticker; ticker = ticker->next)
        if (ticker->deadline_ns < earliest->deadline_ns)
            earliest = ticker;
    REQUIRE(earliest, "there is no ticker");
    return earliest;
}

static void arm_real_timer(void) {
    uint64_t deadline_ns = next_due()->deadline_ns;
    if (!clock_flows() || deadline_ns == NEVER)
        return;
    uint64_t now_ns = os_now_ns();
    uint64_t wait_ns = deadline_ns > now_ns ? deadline_ns - now_ns : 0;
    sd_event_source_set_time(driver.real_timer, (clock_real_ns() + wait_ns) / NS_PER_US + 1);
    sd_event_source_set_enabled(driver.real_timer, SD_EVENT_ONESHOT);
}

void ticker_schedule(Ticker *ticker, uint64_t deadline_ns) {
    ticker->deadline_ns = deadline_ns;
    arm_real_timer();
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
    json_array_append_new(driver.timings,
                          json_pack("[IIII]", (json_int_t)os_now_ns(), (json_int_t)(woken_ns - start_ns),
                                    (json_int_t)(repeated_ns - woken_ns), (json_int_t)(perf_use.reads - reads)));
    simulator_at_work = false;
}

static int on_real_timer(UNUSED sd_event_source *source, UNUSED uint64_t usec, UNUSED void *userdata) {
    Ticker *ticker = next_due();
    if (os_now_ns() >= ticker->deadline_ns)
        wake_daemon(ticker);
    arm_real_timer();
    return 0;
}

static void reply(void) {
    simulator_at_work = true;
    json_t *message = json_pack("{so so* sI}", "results", TAKE(driver.results), "timings", TAKE(driver.timings),
                                "kernel_ns", (json_int_t)clock_kernel_ns());
    char *line = json_dumps(message, JSON_COMPACT);
    REQUIRE(dprintf(fileno(driver.channel), "%s\n", line) > 0, "the test has gone");
    free(line);
    json_decref(message);
    simulator_at_work = false;
    sd_event_source_set_enabled(driver.advancer, SD_EVENT_OFF);
    arm_real_timer();
}

static int on_idle(UNUSED sd_event_source *source, UNUSED void *userdata) {
    Ticker *ticker = next_due();
    uint64_t now_ns = os_now_ns();
    uint64_t next_ns = MIN(ticker->deadline_ns, driver.target_ns);
    if (next_ns > now_ns)
        clock_pass(next_ns - now_ns);
    if (ticker->deadline_ns > driver.target_ns)
        reply();
    else if (driver.timings && ticker == driver.tickers)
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

static int on_request(UNUSED sd_event_source *source, UNUSED int fd, UNUSED uint32_t events, UNUSED void *userdata) {
    json_t *commands = NULL;
    json_int_t advance_ns = 0;
    int timed = 0;

    simulator_at_work = true;
    json_t *request = receive(driver.channel);
    REQUIRE(json_unpack(request, "{so sI sb !}", "commands", &commands, "advance_ns", &advance_ns, "timed", &timed) ==
                0,
            "bad request");
    driver.results = commands_run(commands);
    driver.timings = timed ? json_array() : NULL;
    json_decref(request);
    simulator_at_work = false;

    driver.target_ns = os_now_ns() + (uint64_t)advance_ns;
    if (advance_ns > 0)
        sd_event_source_set_enabled(driver.advancer, SD_EVENT_ON);
    else
        reply();
    return 0;
}

static bool add_sources(sd_event *loop) {
    return sd_event_add_io(loop, &driver.requests, fileno(driver.channel), EPOLLIN, on_request, NULL) >= 0 &&
           sd_event_source_set_priority(driver.requests, SD_EVENT_PRIORITY_IDLE + 1) >= 0 &&
           sd_event_add_defer(loop, &driver.advancer, on_idle, NULL) >= 0 &&
           sd_event_source_set_priority(driver.advancer, SD_EVENT_PRIORITY_IDLE + 1) >= 0 &&
           sd_event_source_set_enabled(driver.advancer, SD_EVENT_OFF) >= 0 &&
           sd_event_add_time(loop, &driver.real_timer, CLOCK_MONOTONIC, NEVER, 1, on_real_timer, NULL) >= 0;
}

static uint64_t next_deadline(void) {
    return next_due()->deadline_ns;
}

static void wake_next(void) {
    wake_daemon(next_due());
}

static void driver_start(sd_event *loop) {
    clock_set_tickers((ClockTickers){next_deadline, wake_next});
    const char *channel = getenv("PMUD_SIM_CHANNEL");
    REQUIRE(channel, "PMUD_SIM_CHANNEL is not set");
    simulator_at_work = true;
    driver.channel = fdopen((int)strtol(channel, NULL, 10), "r");
    simulator_at_work = false;
    /* What this allocates is the loop's, and so the program's. */
    faults_suspended = true;
    REQUIRE(driver.channel && add_sources(loop), "cannot listen to the test");
    faults_suspended = false;
}

static void driver_stop(void) {
    clock_set_tickers((ClockTickers){0});
    sd_event_source_disable_unref(driver.requests);
    sd_event_source_disable_unref(driver.advancer);
    sd_event_source_disable_unref(driver.real_timer);
    simulator_at_work = true;
    json_decref(driver.results);
    json_decref(driver.timings);
    fclose(driver.channel);
    simulator_at_work = false;
}

/* The link that points to `ticker`, or with NULL the list's end. */
static Ticker **link_to(const Ticker *ticker) {
    Ticker **link = &driver.tickers;
    while (*link && *link != ticker)
        link = &(*link)->next;
    return link;
}

int ticker_run_loop(UNUSED Ticker *ticker, sd_event *loop) {
    return sd_event_loop(loop);
}

int ticker_new(sd_event *loop, void (*wake)(void *userdata), void *userdata, Ticker **ret) {
    Ticker *ticker = malloc(sizeof(*ticker));
    if (!ticker)
        return -ENOMEM;
    *ticker = (Ticker){.wake = wake, .userdata = userdata, .deadline_ns = NEVER};
    if (!driver.tickers)
        driver_start(loop);
    *link_to(NULL) = ticker;
    *ret = ticker;
    return 0;
}

void ticker_free(Ticker *ticker) {
    if (!ticker)
        return;
    *link_to(ticker) = ticker->next;
    free(ticker);
    if (!driver.tickers)
        driver_stop();
}
