#include "clients/pmctl/commands/top/functions-panel.h"

#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <sys/wait.h>

#include "common/base/quantity.h"
#include "common/base/text.h"

/* The PID of "NAME:PID", or NULL for any other row. */
static const char *pid_in(const char *row_id) {
    const char *colon = strrchr(row_id, ':');
    return row_id[0] != '/' && colon && parse_u64(colon + 1, &(uint64_t){0}) == 0 ? colon + 1 : NULL;
}

/* Its output and its errors both go to `output_fd`. It must not inherit the signals that top has blocked. */
static int spawn_ourselves(const char *const *words, int output_fd, pid_t *ret) {
    posix_spawn_file_actions_t actions;
    posix_spawnattr_t attributes;
    sigset_t none;
    sigemptyset(&none);
    posix_spawn_file_actions_init(&actions);
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setsigmask(&attributes, &none);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK);
    int r = posix_spawn_file_actions_adddup2(&actions, output_fd, STDOUT_FILENO);
    if (r == 0)
        r = posix_spawn_file_actions_adddup2(&actions, output_fd, STDERR_FILENO);
    if (r == 0)
        r = posix_spawn(ret, "/proc/self/exe", &actions, &attributes, (char *const *)words, environ);
    posix_spawn_file_actions_destroy(&actions);
    posix_spawnattr_destroy(&attributes);
    return -r;
}

int functions_panel_open(FunctionsPanel *panel, const char *socket, const char *event, const char *row_id,
                         Error *error) {
    const char *pid = row_id ? pid_in(row_id) : NULL, *target_option = NULL;
    if (row_id)
        target_option = pid ? "--pid" : "--cgroup";
    const char *words[] = {"pmctl",     "--socket", socket, "hotspots",    FUNCTIONS_DURATION,
                           "--top=100", "--event",  event,  target_option, pid ?: row_id,
                           NULL};

    int ends[2];
    if (pipe2(ends, O_CLOEXEC) < 0)
        return error_set(error, errno, "cannot run hotspots: %m");
    CLEANUP(close) int ours = ends[0];
    CLEANUP(close) int theirs = ends[1];
    /* If our parent left it ignored, the kernel would discard the exit status. */
    signal(SIGCHLD, SIG_DFL);
    pid_t child = 0;
    int r = fcntl(ours, F_SETFL, O_NONBLOCK) < 0 ? -errno : spawn_ourselves(words, theirs, &child);
    if (r < 0)
        return error_set(error, r, "cannot run hotspots: %m");
    *panel = (FunctionsPanel){.is_open = true,
                              .pid = child,
                              .output_fd = take_fd(&ours),
                              .title = message_printf("Functions behind %s in %s", event, row_id ?: "the machine")};
    return 0;
}

static void reap(FunctionsPanel *panel) {
    int status = 0;
    close(panel->output_fd);
    TEMP_FAILURE_RETRY(waitpid(panel->pid, &status, 0));
    panel->pid = 0;
    panel->failed = status != 0;
}

void functions_panel_update(FunctionsPanel *panel) {
    while (panel->pid != 0) {
        char bytes[4096];
        ssize_t length = read(panel->output_fd, bytes, sizeof(bytes));
        if (length < 0)
            return;
        if (length == 0)
            reap(panel);
        else
            buffer_append(&panel->text, bytes, (size_t)length);
    }
}

void functions_panel_close(FunctionsPanel *panel) {
    if (panel->pid != 0) {
        kill(panel->pid, SIGKILL);
        reap(panel);
    }
    buffer_done(&panel->text);
    *panel = (FunctionsPanel){0};
}
