#include "clients/pmctl/cli/child.h"

#include <signal.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include "clients/pmctl/cli/command.h"

static _Noreturn void exec_when_released(int channel, char **program) {
    char go;
    if (read(channel, &go, 1) == 1) {
        execvp(program[0], program);
        int cause = errno;
        send(channel, &cause, sizeof(cause), MSG_NOSIGNAL);
    }
    _exit(127);
}

int child_prepare(Child *child, char **program, Error *error) {
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) < 0)
        return error_set(error, errno, "cannot create a socket pair: %m");
    CLEANUP(close) int ours = ends[0];
    CLEANUP(close) int theirs = ends[1];

    /* If our parent left it ignored, the kernel would discard the exit status. */
    signal(SIGCHLD, SIG_DFL);
    pid_t pid = fork();
    if (pid < 0)
        return error_set(error, errno, "cannot start %s: %m", program[0]);
    if (pid == 0) {
        close(take_fd(&ours));
        exec_when_released(theirs, program);
    }
    *child = (Child){.pid = pid, .channel = take_fd(&ours), .program = program};
    return 0;
}

/* `signals` are blocked. */
static int await_end(pid_t pid, const sigset_t *signals, Error *error) {
    int status = 0;
    pid_t ended;
    while ((ended = waitpid(pid, &status, WNOHANG)) == 0) {
        siginfo_t info;
        int number = sigwaitinfo(signals, &info);
        /* The terminal sends its keys' signals to the whole process group, so the child has those already. */
        bool from_keyboard = (number == SIGINT || number == SIGQUIT) && info.si_code == SI_KERNEL;
        if (number > 0 && number != SIGCHLD && !from_keyboard)
            kill(pid, number);
    }
    if (ended < 0)
        return error_set(error, errno, "cannot wait for the command: %m");
    return WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status);
}

int child_run(Child *child, Error *error) {
    static const int awaited[] = {SIGCHLD, SIGINT, SIGQUIT, SIGTERM, SIGHUP};
    sigset_t signals, before;
    sigemptyset(&signals);
    for (size_t i = 0; i < ELEMENTS(awaited); i++)
        sigaddset(&signals, awaited[i]);
    sigprocmask(SIG_BLOCK, &signals, &before);

    send(child->channel, "", 1, MSG_NOSIGNAL);
    int status = await_end(child->pid, &signals, error);
    /* The Ctrl-C that ended the command may still be pending, and must not end us before we print. */
    while (sigtimedwait(&signals, NULL, &(struct timespec){0}) > 0)
        continue;
    sigprocmask(SIG_SETMASK, &before, NULL);

    int cause = 0;
    bool exec_failed = recv(child->channel, &cause, sizeof(cause), MSG_DONTWAIT) == sizeof(cause);
    close(child->channel);
    child->pid = 0;
    if (!exec_failed)
        return status;
    error_format(error, cause, "cannot run %s: %m", child->program[0]);
    return cause == ENOENT ? -ERROR_PROGRAM_NOT_FOUND : -ERROR_NOT_EXECUTABLE;
}

void child_done(Child *child) {
    if (child->pid == 0)
        return;
    close(child->channel);
    waitpid(child->pid, NULL, 0);
    child->pid = 0;
}
