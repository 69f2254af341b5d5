/* Bytes from a client go to the real service, on a sampler with some history and a hotplug behind it. */

#include <sys/mman.h>

#include "common/linux/os.h"
#include "daemon/bpf/loader.h"
#include "daemon/control/service.h"
#include "daemon/runtime/log.h"
#include "daemon/runtime/ticker.h"
#include "tests/fuzz/fuzz.h"
#include "tests/sim/kernel/clock.h"
#include "tests/sim/kernel/commands.h"

#define CONFIG "[daemon]\ninterval = 1s\nprofiles = default, power\nhistory_samples = 5s\n[cgroups]\nmatch = /*/*\n"

enum {
    HISTORY_TICKS = 12,
    MAX_PIECES = 20,
};

struct Ticker {
    void (*wake)(void *userdata);
    void *userdata;
    uint64_t deadline_ns;
};

static Ticker only_ticker;
static Setup *setup;
static Store store;
static SamplerOptions options = {.store = &store};
static RunInfo info;
static Service service;

int ticker_new(UNUSED sd_event *loop, void (*wake)(void *userdata), void *userdata, Ticker **ret) {
    only_ticker = (Ticker){wake, userdata, 0};
    *ret = &only_ticker;
    return 0;
}

void ticker_schedule(Ticker *ticker, uint64_t deadline_ns) {
    ticker->deadline_ns = deadline_ns;
}

void ticker_free(UNUSED Ticker *ticker) {
}

void log_message(UNUSED int priority, UNUSED const char *topic, UNUSED const char *format, ...) {
}

static int open_config(const char *path) {
    if (!text_equal(path, DEFAULT_CONFIG_PATH))
        return -ENOENT;
    int fd = memfd_create("config", MFD_CLOEXEC);
    REQUIRE(pwrite(fd, CONFIG, strlen(CONFIG), 0) > 0, "cannot store the configuration");
    return fd;
}

static uint64_t refuse_reload(UNUSED void *userdata) {
    info.reload_failed = true;
    error_format(&info.reload_error, 0, "a message with the bytes \xff\x1b");
    return ++info.reloads;
}

static bool refuse_replan(UNUSED void *userdata, UNUSED const Amendments *amendments) {
    info.replans++;
    info.replan_failure = error_set(&info.replan_error, EINVAL, "a message with the bytes \xff\x1b");
    return true;
}

static void shut_down(void) {
    sampler_free(service.sampler);
    worker_free(options.worker);
    store_done(&store);
    setup_free(setup);
    sd_event_unref(options.loop);
}

int LLVMFuzzerInitialize(UNUSED int *argc, UNUSED char ***argv) {
    static Access access;
    access = access_direct;
    access.open_file = open_config;
    access.load_bpf = bpf_loader_load;
    access.hook_bpf = bpf_loader_hook;
    Error error;
    static Incidents incidents;
    service = (Service){
        .store = &store, .incidents = &incidents, .info = &info, .reload = refuse_reload, .replan = refuse_replan};
    options.access = options.ticking_access = &access;
    REQUIRE(sd_event_new(&options.loop) >= 0 && worker_new(options.loop, &options.worker) >= 0, "no event loop");
    run_info_init(&info, 1024);
    REQUIRE(setup_load(&(Options){0}, &access, &setup, &error) >= 0 && setup_resolve(setup, &access, &error) >= 0 &&
                setup_plan(setup, &access, &(Privilege){0}, &error) >= 0 &&
                sampler_new(&options, setup, 1024, &service.sampler, &error) >= 0,
            "%s", error.message);
    CLEANUP(json_decref) json_t *hotplug = json_pack("[[si][si]]", "offline", 1, "online", 1);
    for (int tick = 0; tick < HISTORY_TICKS; tick++) {
        if (tick == HISTORY_TICKS / 2)
            json_decref(commands_run(hotplug));
        clock_pass(only_ticker.deadline_ns - os_now_ns());
        only_ticker.wake(only_ticker.userdata);
        worker_drain(options.worker);
    }
    return atexit(shut_down);
}

static void check_replies(Buffer *output) {
    while (output->length > 0) {
        CLEANUP(json_decref) json_t *reply = NULL;
        Error error = {""};
        REQUIRE(varlink_take(output, SIZE_MAX, &reply, &error) == 1, "a broken reply: %s", error.message);
        REQUIRE(json_is_object(json_object_get(reply, "parameters")), "a reply without parameters");
        const char *refusal = json_string_value(json_object_get(reply, "error"));
        REQUIRE(!refusal || !text_equal(refusal, "io.pmud.Busy"), "a reply could not be made");
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    Session session = {.may_control = size % 2};
    buffer_append(&session.input, data, size);
    buffer_append(&session.input, "", 1);
    for (int piece = 0; piece < MAX_PIECES && session_has_work(&session); piece++) {
        session_work(&session, &service);
        check_replies(&session.output);
    }
    REQUIRE(session.may_control || !sampler_status(service.sampler)->paused, "paused without the right to");
    session_done(&session, &service);
    sampler_release_all(service.sampler);
    return 0;
}
