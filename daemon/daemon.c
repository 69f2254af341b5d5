#include "daemon/daemon.h"

#include <malloc.h>
#include <signal.h>
#include <systemd/sd-daemon.h>

#include "common/base/text.h"
#include "daemon/announce.h"
#include "daemon/control/server.h"
#include "daemon/http/server.h"
#include "daemon/opener/opener.h"
#include "daemon/opener/privileges.h"
#include "daemon/plan/descriptors.h"
#include "daemon/runtime/log.h"
#include "daemon/status/warnings.h"

typedef struct Daemon {
    const Options *options;
    Privilege privilege; /* The opener's. */
    Arena arena;
    StringList listen; /* These two as they were at the start. */
    const char *socket;
    DescriptorShares shares;
    Listeners listeners;
    sd_event *loop;

    Setup *setup;
    Sampler *sampler;
    RunInfo info;
    Exporter exporter;
    HttpServer *http;
    ControlServer *control;
    WarningLog warnings;
    uint64_t announced_state;
    uint64_t trimmed_shape;
} Daemon;

static void daemon_done_cleanup(Daemon *daemon) {
    control_server_free(daemon->control);
    http_server_free(daemon->http);
    exporter_done(&daemon->exporter);
    /* Before closing thousands of counters, so that a successor need not wait, nor lose its socket to us. */
    if (daemon->listeners.made_socket_file)
        opener_remove_socket();
    listeners_done(&daemon->listeners);
    sampler_free(daemon->sampler);
    setup_free(daemon->setup);
    sd_event_unref(daemon->loop);
    opener_stop();
    run_info_done(&daemon->info);
    arena_done(&daemon->arena);
}

static int plan(const Daemon *daemon, Setup *setup, Error *error) {
    int r = setup_plan(setup, opener_access(), &daemon->privilege, error);
    const char *denial = r >= 0 ? setup_denial(setup) : NULL;
    return denial ? error_set(error, EACCES, "cannot count anything: %s", denial) : r;
}

static int change_setup(Daemon *daemon, Error *error) {
    CLEANUP(setup_free) Setup *setup = NULL;
    CLEANUP(guard_free) Guard *guard = NULL;
    uint64_t budget = 0;
    int r = setup_load(daemon->options, opener_access(), &setup, error);
    if (r >= 0)
        r = setup_resolve(setup, opener_access(), error);
    if (r >= 0 && (r = guard_load(&setup->config.http, opener_access(), &guard, error)) == -EACCES)
        return error_context(error, r, "a secret at a new path needs a restart, unless the daemon's user can read it");
    if (r < 0)
        return r;

    sampler_yield_pinned(daemon->sampler);
    r = plan(daemon, setup, error);
    if (r >= 0)
        r = descriptors_budget(setup, &daemon->shares, &budget, error);
    if (r >= 0)
        r = http_server_stage(daemon->http, TAKE(guard), error);
    if (r >= 0)
        r = sampler_switch(daemon->sampler, setup, budget, error);
    http_server_settle(daemon->http, r >= 0);
    if (r < 0) {
        sampler_carry_on(daemon->sampler);
        return r;
    }
    announce_notices(setup, daemon->setup);
    setup_free(daemon->setup);
    daemon->setup = TAKE(setup);
    return 0;
}

static bool same_texts(const StringList *a, const StringList *b) {
    bool same = a->count == b->count;
    LIST_EACH(text, *a)
        same &= string_list_contains(b, text);
    return same;
}

static int reload(void *userdata, const char *restart_needed[3], Error *error) {
    Daemon *daemon = userdata;
    sd_notify(false, "RELOADING=1");
    int r = change_setup(daemon, error);
    sd_notify(false, "READY=1");
    daemon->info.reload_failed = r < 0;
    if (r < 0) {
        daemon->info.reload_error = *error;
        log_message(LOG_ERR, "reload", "the reload failed, and the old configuration stays: %s", error->message);
        return r;
    }

    const char **name = restart_needed;
    if (!same_texts(&daemon->listen, &daemon->setup->config.listen))
        *name++ = "listen";
    if (!text_equal(daemon->socket, daemon->setup->config.socket))
        *name++ = "socket";
    while (name-- > restart_needed)
        log_message(LOG_WARNING, "reload", "the new value of '%s' needs a restart", *name);
    announce_activity(daemon->sampler, "reloaded");
    return 0;
}

static int on_signal(UNUSED sd_event_source *source, const struct signalfd_siginfo *signal, void *userdata) {
    Daemon *daemon = userdata;
    Error error;
    if (signal->ssi_signo != SIGHUP)
        return sd_event_exit(daemon->loop, 0);
    reload(daemon, (const char *[3]){NULL}, &error);
    return 0;
}

static int on_opener_death(sd_event_source *source, UNUSED int fd, UNUSED uint32_t ready, UNUSED void *userdata) {
    return sd_event_exit(sd_event_source_get_event(source), EXIT_FAILURE);
}

static void on_tick(void *userdata) {
    const Daemon *daemon = userdata;
    control_server_wake_watchers(daemon->control);
}

static void on_second(void *userdata) {
    Daemon *daemon = userdata;
    const Sampler *sampler = daemon->sampler;
    uint64_t state = sampler->paused ? 0 : sampler->pacer.interval_ns + sampler->sites.changes;
    if (state != daemon->announced_state)
        announce_activity(sampler, NULL);
    daemon->announced_state = state;
    warnings_log(&daemon->warnings, sampler);

    /* malloc() would keep for good what a reload, or cgroups that have gone, left in the middle of its heap. */
    uint64_t shape = sampler->generation + daemon->exporter.generation;
    if (shape != daemon->trimmed_shape)
        malloc_trim(0);
    daemon->trimmed_shape = shape;
}

static int start_opener(Daemon *daemon, Error *error) {
    const Config *config = &daemon->setup->config;
    const HttpConfig *http = &config->http;
    const char *const files[] = {config->path,        http->tls_certificate,   http->tls_key,
                                 http->tls_client_ca, http->bearer_token_file, http->basic_auth_password_file};
    Arena *arena = &daemon->arena;
    OpenerPolicy policy = {.socket_path = daemon->socket = arena_strdup(arena, config->socket)};
    bool complete = daemon->socket && LIST_APPEND(arena, policy.directories, config->drop_in_directory) &&
                    LIST_APPEND(arena, policy.directories, config->table_directory);
    for (size_t i = 0; i < ELEMENTS(files); i++)
        complete &= !files[i] || LIST_APPEND(arena, policy.files, files[i]);
    LIST_EACH(address, config->listen)
        complete &= (address = arena_strdup(arena, address)) && LIST_APPEND(arena, daemon->listen, address);
    return complete ? opener_start(&policy, error) : error_no_memory(error);
}

static int start_loop(Daemon *daemon, const sigset_t *signals) {
    int r = sd_event_new(&daemon->loop);
    for (int number = 1; r >= 0 && number <= SIGTERM; number++)
        if (sigismember(signals, number))
            r = sd_event_add_signal(daemon->loop, NULL, number, on_signal, daemon);
    if (r >= 0 && opener_watch_fd() >= 0)
        r = sd_event_add_io(daemon->loop, NULL, opener_watch_fd(), EPOLLIN, on_opener_death, NULL);
    return r < 0 ? r : sd_event_set_watchdog(daemon->loop, true);
}

/* All that needs privilege in this process, and then giving it up. */
static int prepare(Daemon *daemon, Guard **guard, uint64_t *budget, uid_t *owner, Error *error) {
    Setup *setup = daemon->setup;
    int r = start_opener(daemon, error);
    if (r >= 0)
        r = setup_resolve(setup, opener_access(), error);
    if (r >= 0 && (r = guard_load(&setup->config.http, opener_access(), guard, error)) == -EACCES)
        return -EINVAL;
    if (r >= 0)
        r = plan(daemon, setup, error);
    if (r < 0)
        return r;
    daemon->shares = descriptors_share(setup, daemon->info.descriptor_limit);
    r = descriptors_budget(setup, &daemon->shares, budget, error);
    if (r >= 0)
        r = listeners_open(&daemon->listeners, setup->config.socket, &setup->config.listen, error);
    return r < 0 ? r : privileges_drop(owner, error);
}

static int start(Daemon *daemon, const sigset_t *signals, Error *error) {
    CLEANUP(guard_free) Guard *guard = NULL;
    uint64_t budget = 0;
    uid_t owner = 0;
    int r = prepare(daemon, &guard, &budget, &owner, error);
    if (r < 0)
        return r;
    r = start_loop(daemon, signals);
    if (r < 0)
        return error_set(error, r, "cannot start the event loop: %m");
    r = sampler_new(daemon->loop, daemon->setup, opener_access(), budget, &daemon->sampler, error);
    if (r < 0)
        return r;

    daemon->sampler->hooks = (SamplerHooks){on_tick, on_second, daemon};
    daemon->exporter = (Exporter){.sampler = daemon->sampler, .info = &daemon->info};
    const Service service = {daemon->sampler, &daemon->info, reload, daemon};
    r = control_server_new(daemon->loop, daemon->listeners.control, &service, owner, daemon->shares.control_clients,
                           &daemon->control);
    if (r >= 0)
        r = http_server_new(daemon->loop, &daemon->listeners, &daemon->exporter, daemon->shares.http_clients,
                            &daemon->http);
    if (r < 0)
        return error_set(error, r, "cannot start the servers: %m");
    r = http_server_stage(daemon->http, TAKE(guard), error);
    http_server_settle(daemon->http, r >= 0);
    return r;
}

int daemon_run(const Options *options, Setup *setup, Error *error) {
    sigset_t signals;
    sigemptyset(&signals);
    sigaddset(&signals, SIGHUP);
    sigaddset(&signals, SIGINT);
    sigaddset(&signals, SIGTERM);
    sigprocmask(SIG_BLOCK, &signals, NULL);
    signal(SIGPIPE, SIG_IGN);

    CLEANUP(daemon_done)
    Daemon daemon = {
        .options = options, .privilege = privilege_of_this_process(), .listeners = LISTENERS_NONE, .setup = setup};
    run_info_init(&daemon.info, descriptors_raise_limit());
    int r = start(&daemon, &signals, error);
    if (r < 0)
        return r;

    announce_notices(daemon.setup, NULL);
    warnings_log(&daemon.warnings, daemon.sampler);
    announce_listeners(&daemon.listeners, &daemon.setup->config.http);
    announce_activity(daemon.sampler, "ready");
    sd_notify(false, "READY=1");
    r = sd_event_loop(daemon.loop);
    sd_notify(false, "STOPPING=1");
    if (r > 0)
        return error_set(error, EPIPE, "the opener process has ended, and no counter can be opened without it");
    return r < 0 ? error_set(error, r, "the event loop failed: %m") : 0;
}
