#include "daemon/opener/serve.h"

#include <fcntl.h>
#include <signal.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/stat.h>

#include "daemon/bpf/loader.h"
#include "daemon/opener/message.h"
#include "daemon/opener/privileges.h"
#include "daemon/runtime/log.h"

static int open_group(const OpenerRequest *request, const Descriptors *given, OpenerReply *reply, Descriptors *opened) {
    GroupRequest group = {
        .target = given->count > 0 ? TARGET_CGROUP : TARGET_CPU,
        .cpu = request->cpu,
        .cgroup_fd = given->count > 0 ? given->fds[0] : -1,
        .pinned = request->flags & OPENER_PINNED,
        .exclusive = request->flags & OPENER_EXCLUSIVE,
        .count = request->count,
    };
    memcpy(group.events, request->events, request->count * sizeof(Encoding));
    size_t failed = 0;
    int r = counter_group_open(&group, opened->fds, &failed);
    opened->count = r < 0 ? 0 : request->count;
    reply->failed = (uint32_t)failed;
    return r;
}

static int open_file(const char *path, Descriptors *opened) {
    struct stat status;
    if (stat(path, &status) == 0 && S_ISFIFO(status.st_mode))
        return -ESPIPE; /* It was read once already, and opening it again would wait for a writer. */
    int fd = access_direct.open_file(path);
    *opened = (Descriptors){{fd}, fd >= 0};
    return fd < 0 ? fd : 0;
}

static int remove_socket(const char *path) {
    struct stat status;
    if (lstat(path, &status) < 0 || !S_ISSOCK(status.st_mode))
        return -ENOTSOCK;
    return unlink(path) < 0 ? -errno : 0;
}

/* The caller closes what it has sent, so these are copies. */
static int load_bpf(OpenerReply *reply, Descriptors *opened) {
    int fds[BPF_FD_COUNT];
    int r = bpf_loader_load(fds, &reply->failed);
    for (size_t i = 0; r >= 0 && i < BPF_FD_COUNT; i++) {
        int copy = fcntl(fds[i], F_DUPFD_CLOEXEC, 0);
        if (copy < 0)
            r = -errno;
        else
            opened->fds[opened->count++] = copy;
    }
    if (r < 0)
        descriptors_close(opened);
    return r;
}

static int perform(const OpenerPolicy *policy, const OpenerRequest *request, const Descriptors *given,
                   OpenerReply *reply, Descriptors *opened) {
    switch (request->operation) {
    case OPENER_OPEN_GROUP:
        return open_group(request, given, reply, opened);
    case OPENER_TRACEPOINT_ID:
        return access_direct.tracepoint_id(request->name, &reply->id);
    case OPENER_OPEN_FILE:
        return open_file(request->name, opened);
    case OPENER_LOAD_BPF:
        return load_bpf(reply, opened);
    case OPENER_HOOK_BPF:
        return bpf_loader_hook(request->flags);
    default:
        return remove_socket(policy->socket_path);
    }
}

int opener_serve(int socket_fd, const OpenerPolicy *policy) {
    /* A terminal and systemd signal both processes. This one ends when the daemon has, which still needs it. */
    signal(SIGINT, SIG_IGN);
    signal(SIGTERM, SIG_IGN);
    signal(SIGHUP, SIG_IGN);
    prctl(PR_SET_NAME, "pmud-opener", 0, 0, 0);
    Error error;
    if (privileges_keep_for_opener(&error) < 0) {
        log_message(LOG_ERR, "opener", "%s", error.message);
        return EXIT_FAILURE;
    }

    for (;;) {
        OpenerRequest request;
        Descriptors given, opened = {0};
        ssize_t size = message_receive(socket_fd, &request, sizeof(request), &given);
        if (size <= 0 && size != -EMFILE)
            return EXIT_SUCCESS;

        OpenerReply reply = {.result = size < 0 ? (int)size : opener_policy_check(policy, &request, (size_t)size)};
        if (reply.result >= 0)
            reply.result = perform(policy, &request, &given, &reply, &opened);
        descriptors_close(&given);
        int r = message_send(socket_fd, &reply, sizeof(reply), &opened);
        /* The daemon takes the second reply as the sign that its descriptors are the only ones left:
         * else a trial's counters could outlive their close, and stand in the next trial's way. */
        bool lent = opened.count > 0;
        descriptors_close(&opened);
        if (r < 0 || (lent && message_send(socket_fd, &reply, sizeof(reply), &opened) < 0))
            return EXIT_FAILURE;
    }
}
