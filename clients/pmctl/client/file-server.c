#include "clients/pmctl/client/file-server.h"

#include <libgen.h>
#include <limits.h>
#include <signal.h>
#include <spawn.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include "common/base/text.h"

int file_server_start(const char *path, pid_t *ret_pid, Error *error) {
    char own[PATH_MAX] = "", program[PATH_MAX];
    if (readlink("/proc/self/exe", own, sizeof(own) - 1) < 0)
        return error_set(error, errno, "cannot find the directory that pmctl is in: %m");
    text_format(program, sizeof(program), "%s/pmud", dirname(own));
    int fds[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, fds) < 0)
        return error_set(error, errno, "cannot create a socket: %m");
    CLEANUP(close) int ours = fds[0];
    CLEANUP(close) int theirs = fds[1];

    char *const arguments[] = {program, (char *)"--serve-file", (char *)path, NULL};
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    int errnum = posix_spawn_file_actions_adddup2(&actions, theirs, STDIN_FILENO);
    if (errnum == 0)
        errnum = posix_spawn(ret_pid, program, &actions, NULL, arguments, environ);
    posix_spawn_file_actions_destroy(&actions);
    if (errnum != 0)
        return error_set(error, errnum, "--file needs the program pmud beside pmctl, and %s does not run: %m", program);
    return take_fd(&ours);
}

void file_server_stop(pid_t pid) {
    kill(pid, SIGKILL);
    waitpid(pid, NULL, 0);
}
