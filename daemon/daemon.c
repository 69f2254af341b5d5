#include "daemon/daemon.h"

#include <malloc.h>
#include <signal.h>
#include <systemd/sd-daemon.h>

#include "common/base/text.h"
#include "daemon/announce.h"
#include "daemon/archiver/archiver.h"
#include "daemon/config/config-watch.h"
#include "daemon/control/server.h"
#include "daemon/control/status.h"
#include "daemon/http/server.h"
#include "daemon/incident-lines.h"
#include "daemon/incidents/finder.h"
#include "daemon/opener/opener.h"
#include "daemon/opener/privileges.h"
#include "daemon/plan/descriptors.h"
#include "daemon/reload.h"
#include "daemon/runtime/log.h"
#include "daemon/status/warnings.h"
#include "daemon/upkeep.h"

/* What the unit's status text tells. */
typedef struct Activity {
    bool paused;
    uint64_t interval_ns;
    uint64_t cpus_epoch;
} Activity;

/* Each of these changes when much memory has been freed. */
typedef struct Turnover {
    uint64_t store_generation;
    uint64_t template_generation;
    uint64_t streams_ended;
} Turnover;

typedef struct Daemon {
    const Options *options;
    Privilege privilege; /* The opener's. */
    Arena arena;
    StringList listen; /* These three as they were at the start. */
    const char *socket;
    const char *history_dir; /* Empty for none. */
    DescriptorShares shares;
    Listeners listeners;
    sd_event *loop;
    Worker *worker;

    Setup *setup;
    Store store;
    Sampler *sampler;
    Incidents incidents;
    IncidentLines incident_lines;
    Finder *finder;
    Archiver *archiver; /* NULL without a history_dir. */
    RunInfo info;
    Exporter exporter;
    HttpServer *http;
    ControlServer *control;
    Reloader reloader;
    ConfigWatch config_watch;
    Upkeep upkeep;
    WarningLog warnings;
    Activity announced;
    Turnover trimmed;
} Daemon;

static void daemon_done_cleanup(Daemon *daemon) {
    reloader_stop(&daemon->reloader);
    opener_abort();
    worker_drain(daemon->worker);
    control_server_free(TAKE(daemon->control));
    http_server_free(daemon->http);
    exporter_done(&daemon->exporter);
    /* Before closing thousands of counters, so that a successor need not wait, nor lose its socket to us. */
    if (daemon->listeners.made_socket_file)
        opener_remove_socket();
    listeners_done(&daemon->listeners);
    finder_free(daemon->finder);
    /* After the finder, which ends the incidents that go on. */
    if (daemon->archiver)
        archiver_finish(daemon->archiver);
    archiver_free(daemon->archiver);
    incidents_done(&daemon->incidents);
    sampler_free(daemon->sampler);
    worker_free(daemon->worker);
    upkeep_done(&daemon->upkeep);
    store_done(&daemon->store);
    setup_free(daemon->setup);
    sd_event_unref(daemon->loop);
    opener_stop();
    run_info_done(&daemon->info);
    arena_done(&daemon->arena);
}

static bool same_texts(const StringList *a, const StringList *b) {
    LIST_EACH(text, *a)
        if (!string_list_contains(b, text))
            return false;
    return a->count == b->count;
}

static void note_restart_needed(Daemon *daemon) {
    const Config *config = &daemon->setup->config;
    const char **names = daemon->info.restart_needed;
    size_t count = 0;
    if (!same_texts(&daemon->listen, &config->listen))
        names[count++] = "listen";
    if (!text_equal(daemon->socket, config->socket))
        names[count++] = "socket";
    if (!text_equal(daemon->history_dir, config->history_dir ? config->history_dir : ""))
        names[count++] = "history_dir";
    names[count] = NULL;
    for (size_t i = 0; i < count; i++)
        log_message(LOG_WARNING, "reload", "the new value of '%s' needs a restart", names[i]);
}

static void replace_setup(Daemon *daemon, Setup *setup) {
    announce_notices(setup, daemon->setup);
    setup_free(daemon->setup);
    daemon->setup = setup;
    if (daemon->archiver)
        archiver_set_limits(daemon->archiver, setup->config.history_days, setup->config.history_disk);
    finder_advance(daemon->finder);
    upkeep_begin_setup(&daemon->upkeep, sampler_describe(daemon->sampler));
}

static void on_replanned(Setup *setup, int failure, const Error *error, void *userdata) {
    Daemon *daemon = userdata;
    daemon->info.replans++;
    control_server_wake(daemon->control);
    if (!setup) {
        daemon->info.replan_failure = failure;
        daemon->info.replan_error = *error;
        log_message(LOG_WARNING, "replan", "the plan stays as it is: %s", error->message);
        return;
    }
    announce_additions(setup, daemon->setup);
    replace_setup(daemon, setup);
    announce_activity(&daemon->store, sampler_status(daemon->sampler), "planned again");
}

static bool request_replan(void *userdata, const Amendments *amendments) {
    Daemon *daemon = userdata;
    return reloader_replan(&daemon->reloader, amendments);
}

static void on_reload_end(Setup *setup, const Error *error, void *userdata) {
    Daemon *daemon = userdata;
    daemon->info.reloads++;
    daemon->info.reload_failed = !setup;
    control_server_wake(daemon->control);
    if (!setup) {
        daemon->info.reload_error = *error;
        log_message(LOG_ERR, "reload", "the reload failed, and the old configuration stays: %s", error->message);
        return;
    }
    announce_listeners(&daemon->listeners, &setup->config.http, &daemon->setup->config.http);
    replace_setup(daemon, setup);
    note_restart_needed(daemon);
    announce_activity(&daemon->store, sampler_status(daemon->sampler), "reloaded");
}

static uint64_t request_reload(void *userdata) {
    Daemon *daemon = userdata;
    return reloader_request(&daemon->reloader);
}

static int on_signal(UNUSED sd_event_source *source, const struct signalfd_siginfo *signal, void *userdata) {
    Daemon *daemon = userdata;
    if (signal->ssi_signo != SIGHUP)
        return sd_event_exit(daemon->loop, 0);
    request_reload(daemon);
    return 0;
}

static int on_opener_death(sd_event_source *source, UNUSED int fd, UNUSED uint32_t ready, UNUSED void *userdata) {
    return sd_event_exit(sd_event_source_get_event(source), EXIT_FAILURE);
}

static void on_tick(void *userdata) {
    const Daemon *daemon = userdata;
    finder_advance(daemon->finder);
    control_server_wake(daemon->control);
}

static void announce_changes(Daemon *daemon, const Status *status) {
    const Activity now = {status->paused, status->interval_ns, daemon->store.cpus_epoch}, *old = &daemon->announced;
    if (now.paused != old->paused || now.interval_ns != old->interval_ns || now.cpus_epoch != old->cpus_epoch)
        announce_activity(&daemon->store, status, NULL);
    daemon->announced = now;
}

/* malloc() would keep for good what a reload, a long answer or cgroups that have gone left in the middle of its heap.
 */
static void give_memory_back(Daemon *daemon) {
    const Turnover now = {daemon->store.generation, daemon->exporter.generation,
                          control_server_streams_ended(daemon->control)};
    if (memcmp(&now, &daemon->trimmed, sizeof(now)) != 0)
        malloc_trim(0);
    daemon->trimmed = now;
}

static void archive_history(Daemon *daemon, const Status *status) {
    const Archive *archive = archiver_archive(daemon->archiver);
    archiver_each_second(daemon->archiver, status->interval_ns);
    daemon->info.disk_bytes = archive->holdings.bytes;
    daemon->info.disk_has_problem = archive->problem.text[0] != '\0';
}

static void on_second(void *userdata) {
    Daemon *daemon = userdata;
    const Status *status = sampler_describe(daemon->sampler);
    control_server_wake(daemon->control);
    announce_changes(daemon, status);
    warnings_log(&daemon->warnings, status, &daemon->store);
    upkeep_run(&daemon->upkeep, &daemon->reloader, status);
    if (daemon->archiver)
        archive_history(daemon, status);
    log_report_dropped();
    give_memory_back(daemon);
    if (daemon->options->watch_config && config_watch_poll(&daemon->config_watch, &daemon->setup->config))
        request_reload(daemon);
}

static int start_opener(Daemon *daemon, Error *error) {
    const Config *config = &daemon->setup->config;
    const HttpConfig *http = &config->http;
    const char *const files[] = {config->path,        http->tls_certificate,   http->tls_key,
                                 http->tls_client_ca, http->bearer_token_file, http->basic_auth_password_file,
                                 POD_LOG_DIRECTORY,   CONTAINER_LOG_DIRECTORY};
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
        r = sd_event_add_io(daemon->loop, NULL, opener_watch_fd(), EPOLLRDHUP, on_opener_death, NULL);
    if (r >= 0)
        r = worker_new(daemon->loop, &daemon->worker);
    return r < 0 ? r : sd_event_set_watchdog(daemon->loop, true);
}

static int open_history_dir(Daemon *daemon, Error *error) {
    const Config *config = &daemon->setup->config;
    daemon->history_dir = arena_strdup(&daemon->arena, config->history_dir ? config->history_dir : "");
    if (!daemon->history_dir)
        return error_no_memory(error);
    if (!config->history_dir)
        return 0;
    const Account account = privileges_account();
    if (archiver_new(config->history_dir, account.user, account.group, &daemon->archiver) < 0)
        return error_no_memory(error);
    archiver_set_limits(daemon->archiver, config->history_days, config->history_disk);
    return 0;
}

static Archive *archive_of(const Daemon *daemon) {
    return daemon->archiver ? archiver_archive(daemon->archiver) : NULL;
}

static json_t *describe_for_archive(void *userdata) {
    Daemon *daemon = userdata;
    return status_json(&daemon->store, NULL, sampler_describe(daemon->sampler), &daemon->info);
}

static void on_archive_read(void *userdata) {
    const Daemon *daemon = userdata;
    control_server_wake(daemon->control);
}

static int start_archiver(Daemon *daemon, Error *error) {
    const ArchiverOptions options = {daemon->loop,         &daemon->store,  &daemon->incidents,
                                     describe_for_archive, on_archive_read, daemon};
    int r = daemon->archiver ? archiver_start(daemon->archiver, &options) : 0;
    return r < 0 ? error_set(error, r, "cannot start the thread for history on disk: %m") : 0;
}

/* All that needs privilege in this process, and then giving it up. */
static int prepare(Daemon *daemon, Guard **guard, uint64_t *budget, uid_t *owner, Error *error) {
    Setup *setup = daemon->setup;
    int r = start_opener(daemon, error);
    bool secret_denied = false;
    if (r >= 0)
        r = setup_resolve_with_secrets(setup, guard, &secret_denied, error);
    if (secret_denied)
        return -EINVAL;
    if (r >= 0)
        r = setup_plan_through_opener(setup, &daemon->privilege, error);
    if (r < 0)
        return r;
    daemon->shares = descriptors_share(setup, daemon->info.descriptor_limit);
    r = descriptors_budget(setup, &daemon->shares, budget, error);
    if (r >= 0)
        r = listeners_open(&daemon->listeners, setup->config.socket, &setup->config.listen, error);
    if (r >= 0)
        r = open_history_dir(daemon, error);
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
    const SamplerOptions options = {.loop = daemon->loop,
                                    .store = &daemon->store,
                                    .worker = daemon->worker,
                                    .access = opener_access(),
                                    .ticking_access = opener_hasty_access(),
                                    .on_tick = on_tick,
                                    .on_second = on_second,
                                    .userdata = daemon};
    r = sampler_new(&options, daemon->setup, budget, &daemon->sampler, error);
    if (r < 0)
        return r;
    incidents_listen(&daemon->incidents, incident_lines_write, &daemon->incident_lines);
    if (finder_new(&daemon->store, &daemon->incidents, &daemon->finder) < 0)
        return error_no_memory(error);

    daemon->exporter = (Exporter){
        .sampler = daemon->sampler, .store = &daemon->store, .incidents = &daemon->incidents, .info = &daemon->info};
    const Service service = {.sampler = daemon->sampler,
                             .store = &daemon->store,
                             .archive = archive_of(daemon),
                             .incidents = &daemon->incidents,
                             .info = &daemon->info,
                             .reload = request_reload,
                             .replan = request_replan,
                             .userdata = daemon};
    r = control_server_new(daemon->loop, daemon->listeners.control, &service, owner, daemon->shares.control_clients,
                           &daemon->control);
    if (r >= 0)
        r = http_server_new(daemon->loop, &daemon->listeners, &daemon->exporter, daemon->shares.http_clients,
                            &daemon->http);
    if (r < 0)
        return error_set(error, r, "cannot start the servers: %m");
    daemon->reloader.context = (ReloadContext){.options = daemon->options,
                                               .privilege = &daemon->privilege,
                                               .shares = &daemon->shares,
                                               .worker = daemon->worker,
                                               .sampler = daemon->sampler,
                                               .http = daemon->http,
                                               .on_end = on_reload_end,
                                               .on_replanned = on_replanned,
                                               .userdata = daemon};
    r = http_server_stage(daemon->http, TAKE(guard), error);
    http_server_settle(daemon->http, r >= 0);
    return r < 0 ? r : start_archiver(daemon, error);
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
    if (options->watch_config)
        config_watch_start(&daemon.config_watch, &daemon.setup->config);
    int r = start(&daemon, &signals, error);
    if (r < 0)
        return r;

    announce_notices(daemon.setup, NULL);
    const Status *status = sampler_describe(daemon.sampler);
    upkeep_begin_setup(&daemon.upkeep, status);
    warnings_log(&daemon.warnings, status, &daemon.store);
    announce_listeners(&daemon.listeners, &daemon.setup->config.http, NULL);
    announce_activity(&daemon.store, status, "ready");
    sd_notify(false, "READY=1");
    r = ticker_run_loop(sampler_ticker(daemon.sampler), daemon.loop);
    sd_notify(false, "STOPPING=1");
    if (daemon.archiver)
        sampler_end_row(daemon.sampler);
    if (r > 0)
        return error_set(error, EPIPE, "the opener process has ended, and no counter can be opened without it");
    return r < 0 ? error_set(error, r, "the event loop failed: %m") : 0;
}
