#include "daemon/opener/opener.h"

#include <signal.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include "common/base/text.h"
#include "daemon/opener/message.h"
#include "daemon/opener/serve.h"

#define REPLY_TIMEOUT_SECONDS 20

/* A process has one opener, and Access has no room for a context. */
static int opener_fd = -1;
static pid_t opener_pid = -1;

/* Late replies would be taken for the wrong requests. Shutting down makes the daemon see its opener as dead. */
static int give_up(void) {
    shutdown(opener_fd, SHUT_RDWR);
    return -EPIPE;
}

static int call(const OpenerRequest *request, const Descriptors *lent, OpenerReply *reply, Descriptors *received) {
    if (message_send(opener_fd, request, sizeof(*request), lent) < 0)
        return give_up();
    ssize_t size = message_receive(opener_fd, reply, sizeof(*reply), received);
    if (size != sizeof(*reply) && size != -EMFILE)
        return give_up();

    Descriptors none;
    if ((received->count > 0 || size == -EMFILE) &&
        message_receive(opener_fd, reply, sizeof(*reply), &none) != sizeof(*reply)) {
        descriptors_close(received);
        return give_up();
    }
    return size < 0 ? (int)size : reply->result;
}

static int call_with_name(OpenerOperation operation, const char *name, OpenerReply *reply, Descriptors *received) {
    OpenerRequest request = {.operation = operation};
    if (!text_format(request.name, sizeof(request.name), "%s", name))
        return -ENAMETOOLONG;
    return call(&request, &(Descriptors){0}, reply, received);
}

static int open_group(const GroupRequest *group, int *fds, size_t *ret_failed) {
    OpenerRequest request = {
        .operation = OPENER_OPEN_GROUP,
        .flags = (group->pinned ? OPENER_PINNED : 0U) | (group->exclusive ? OPENER_EXCLUSIVE : 0U),
        .cpu = group->cpu,
        .count = (uint32_t)group->count,
    };
    memcpy(request.events, group->events, group->count * sizeof(Encoding));
    OpenerReply reply = {0};
    Descriptors received;
    int r = call(&request, &(Descriptors){{group->cgroup_fd}, group->target == TARGET_CGROUP}, &reply, &received);
    if (r < 0)
        *ret_failed = reply.failed;
    else
        memcpy(fds, received.fds, group->count * sizeof(*fds));
    return r;
}

static int tracepoint_id(const char *name, uint64_t *ret) {
    OpenerReply reply = {0};
    Descriptors none;
    int r = call_with_name(OPENER_TRACEPOINT_ID, name, &reply, &none);
    if (r >= 0)
        *ret = reply.id;
    return r;
}

static int open_file(const char *path) {
    OpenerReply reply;
    Descriptors received = {0};
    int r = call_with_name(OPENER_OPEN_FILE, path, &reply, &received);
    /* A file that the configuration did not name at the start is read with our own rights. */
    return r == -EPERM ? access_direct.open_file(path) : r < 0 ? r : received.fds[0];
}

const Access *opener_access(void) {
    static const Access access = {open_group, tracepoint_id, open_file};
    return &access;
}

int opener_start(const OpenerPolicy *policy, Error *error) {
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) < 0)
        return error_set(error, errno, "cannot start the opener: %m");
    CLEANUP(close) int ours = ends[0];
    CLEANUP(close) int theirs = ends[1];
    struct timeval timeout = {.tv_sec = REPLY_TIMEOUT_SECONDS};
    if (setsockopt(ours, SOL_SOCKET, SO_RCVTIMEO, &timeout, sizeof(timeout)) < 0 || (opener_pid = fork()) < 0)
        return error_set(error, errno, "cannot start the opener: %m");

    if (opener_pid == 0) {
        /* Our end, and any listener from systemd: the opener must have no way to the network. */
        for (int fd = STDERR_FILENO + 1; fd < theirs; fd++)
            close(fd);
        _exit(opener_serve(theirs, policy));
    }
    opener_fd = take_fd(&ours);
    return 0;
}

int opener_watch_fd(void) {
    return opener_fd;
}

void opener_remove_socket(void) {
    OpenerReply reply;
    Descriptors none;
    call_with_name(OPENER_REMOVE_SOCKET, "", &reply, &none);
}

void opener_stop(void) {
    if (opener_fd < 0)
        return;
    close(take_fd(&opener_fd));
    /* Not for ever: it may be stopped or stuck, and we may lack the right to kill it. */
    for (int tries = 0; tries < 1000 && waitpid(opener_pid, NULL, WNOHANG) == 0; tries++)
        usleep(1000);
}
