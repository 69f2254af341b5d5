#include <malloc.h>
#include <string.h>

#include "common/base/standard-streams.h"
#include "daemon/check.h"
#include "daemon/control/saved-file.h"
#include "daemon/daemon.h"
#include "daemon/http/guard.h"
#include "daemon/plan/descriptors.h"
#include "daemon/print-rules.h"
#include "daemon/runtime/log.h"

#define EXIT_USAGE 2

static int check(Setup *setup, Error *error) {
    CLEANUP(guard_free) Guard *guard = NULL;
    Privilege privilege = privilege_of_this_process();
    descriptors_raise_limit();
    Access access = access_direct;
    access.load_bpf = bpf_loader_load;
    int r = setup_resolve(setup, &access, error);
    if (r >= 0 && (r = guard_load(&setup->config.http, &access_direct, &guard, error)) == -EACCES)
        return -EINVAL;
    if (r >= 0)
        r = setup_plan(setup, &access, &privilege, error);
    return r < 0 ? r : plan_print(setup, error);
}

static int print_rules(Setup *setup, Error *error) {
    /* The rules are the same in any mode, and need no trial. */
    setup->config.attribution.mode = ATTRIBUTION_OFF;
    int r = setup_resolve(setup, &access_direct, error);
    return r < 0 ? r : rules_print(setup, error);
}

/* Once the files have been read, only these two stand for a mistake in them. */
static int exit_status(int r) {
    return r >= 0 ? EXIT_SUCCESS : r == -EINVAL || r == -E2BIG ? EXIT_USAGE : EXIT_FAILURE;
}

/* Trouble in reading a file that is no fault of the file's. The unit starts again after it, and not after exit 2. */
static bool may_pass(int r) {
    return r == -ENOMEM || r == -EIO || r == -ESTALE || r == -EMFILE || r == -ENFILE || r == -EAGAIN || r == -EINTR;
}

static int act(int argc, char *argv[], Error *error) {
    CLEANUP(arena_done) Arena arena = {0};
    CLEANUP(setup_free) Setup *setup = NULL;
    Options options;
    int r = options_parse(&arena, argc, argv, &options, error);
    if (r < 0)
        return r;
    if (options.action == ACTION_HELP || options.action == ACTION_VERSION) {
        if (options.action == ACTION_HELP)
            options_print_help();
        else
            puts("pmud " PMUD_VERSION);
        return 0;
    }
    if (options.action == ACTION_SERVE_FILE)
        return saved_file_serve(options.file, STDIN_FILENO, error);

    r = setup_load(&options, &access_direct, &setup, error);
    if (r < 0)
        return may_pass(r) ? r : -EINVAL;
    if (options.action == ACTION_RUN) {
        log_stop_waiting();
        return daemon_run(&options, TAKE(setup), error);
    }
    if (options.action == ACTION_PRINT_CONFIG)
        return settings_print(&setup->config.settings, error);
    return options.action == ACTION_CHECK ? check(setup, error) : print_rules(setup, error);
}

int main(int argc, char *argv[]) {
    standard_streams_reserve();
    /* A fixed threshold, so that large rings and bodies go back to the kernel when they are freed. */
    mallopt(M_MMAP_THRESHOLD, 256 * 1024);
    /* A heap for each thread would cost more memory than the few allocations there could save in time. */
    mallopt(M_ARENA_MAX, 1);
    Error error;
    int r = act(argc, argv, &error);
    if (r >= 0 && (fflush(stdout) != 0 || ferror(stdout)))
        r = error_set(&error, EIO, "cannot write the output: %s", strerror(errno));
    if (r < 0)
        log_message(LOG_ERR, "exit", "%s", error.message);
    log_report_dropped();
    return exit_status(r);
}
