/* The channel carries one request at a time. Whoever stops waiting for the answer leaves it `unanswered`; the next
 * caller reads that answer first, and keeps it if it was about to ask the same. So a slow or stopped opener holds up
 * only those who choose to wait, and no answer is taken for another request's. */

#include "daemon/opener/opener.h"

#include <poll.h>
#include <pthread.h>
#include <stdatomic.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include "common/base/text.h"
#include "common/linux/os.h"
#include "daemon/opener/message.h"
#include "daemon/opener/serve.h"

#define PATIENT_WAIT_NS (20 * NS_PER_SECOND)
/* On the loop. Nearly every answer takes far less. */
#define HASTY_WAIT_NS (5 * NS_PER_MS)
/* After this, an opener that has not answered is called stuck. */
#define STUCK_NS (2 * NS_PER_SECOND)
#define WAIT_AT_EXIT_NS NS_PER_SECOND
#define CHECK_FOR_ABORT_MS 50

/* A request, and the answer as far as it has come. */
typedef struct Exchange {
    OpenerRequest request;
    ino_t lent_inode; /* Of the cgroup that went with it, or 0. */
    uint64_t sent_ns;
    bool has_reply;
    OpenerReply reply;
    Descriptors received; /* Owned. */
} Exchange;

/* A process has one opener, and Access has no room for a context. */
static int opener_fd = -1;
static pid_t opener_pid = -1;
static atomic_bool is_aborting;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER; /* For the channel, and these two. */
static Exchange exchange;
static bool unanswered;

/* Shutting down makes the daemon see its opener as dead. */
static int give_up(void) {
    shutdown(opener_fd, SHUT_RDWR);
    return -EPIPE;
}

static int await_message(uint64_t deadline_ns, bool may_abort) {
    for (;;) {
        uint64_t now_ns = os_now_ns(), left_ns = deadline_ns - MIN(now_ns, deadline_ns);
        int timeout_ms = (int)MIN((left_ns + NS_PER_MS - 1) / NS_PER_MS, CHECK_FOR_ABORT_MS);
        if (poll(&(struct pollfd){.fd = opener_fd, .events = POLLIN}, 1, timeout_ms) > 0)
            return 0;
        if (left_ns == 0 || (may_abort && is_aborting))
            return -ETIMEDOUT;
    }
}

/* An answer with descriptors comes twice: the second says that the opener has closed its own. */
static int await_answer(uint64_t deadline_ns) {
    bool may_abort = exchange.request.operation != OPENER_REMOVE_SOCKET;
    while (unanswered) {
        OpenerReply reply;
        Descriptors received;
        int r = await_message(deadline_ns, may_abort);
        if (r < 0)
            return r;
        ssize_t size = message_receive(opener_fd, &reply, sizeof(reply), &received);
        if (size != sizeof(reply) && size != -EMFILE)
            return give_up();
        unanswered = !exchange.has_reply && (received.count > 0 || size == -EMFILE);
        if (!exchange.has_reply) {
            exchange.reply = size < 0 ? (OpenerReply){.result = (int32_t)size} : reply;
            exchange.received = received;
            exchange.has_reply = true;
        }
    }
    return 0;
}

static ino_t inode_of(const Descriptors *lent) {
    struct stat status;
    return lent->count > 0 && fstat(lent->fds[0], &status) == 0 ? status.st_ino : 0;
}

static int exchange_locked(const OpenerRequest *request, const Descriptors *lent, uint64_t wait_ns) {
    uint64_t now_ns = os_now_ns();
    ino_t lent_inode = inode_of(lent);
    if (unanswered) {
        bool is_same = lent_inode == exchange.lent_inode && memcmp(request, &exchange.request, sizeof(*request)) == 0;
        bool is_overdue = wait_ns == HASTY_WAIT_NS && now_ns > exchange.sent_ns + wait_ns;
        int r = await_answer(is_overdue ? now_ns : now_ns + wait_ns);
        if (r < 0 || (is_same && request->operation == OPENER_OPEN_GROUP))
            return r;
        descriptors_close(&exchange.received);
    }
    exchange = (Exchange){.request = *request, .lent_inode = lent_inode, .sent_ns = os_now_ns()};
    if (message_send(opener_fd, request, sizeof(*request), lent) < 0)
        return give_up();
    unanswered = true;
    return await_answer(exchange.sent_ns + wait_ns);
}

/* A hasty call gives -EINPROGRESS where a patient one would wait. */
static int call(const OpenerRequest *request, const Descriptors *lent, uint64_t wait_ns, OpenerReply *reply,
                Descriptors *received) {
    bool is_hasty = wait_ns == HASTY_WAIT_NS;
    *received = (Descriptors){0};
    if (is_aborting && request->operation != OPENER_REMOVE_SOCKET)
        return -ECANCELED;
    if ((is_hasty ? pthread_mutex_trylock(&lock) : pthread_mutex_lock(&lock)) != 0)
        return -EINPROGRESS;
    int r = exchange_locked(request, lent, wait_ns);
    if (r >= 0) {
        *reply = exchange.reply;
        *received = exchange.received;
        exchange.received.count = 0;
        r = reply->result;
    } else if (r == -ETIMEDOUT && is_hasty && os_now_ns() - exchange.sent_ns < STUCK_NS) {
        r = -EINPROGRESS;
    }
    pthread_mutex_unlock(&lock);
    return r;
}

static int call_with_name(OpenerOperation operation, const char *name, uint64_t wait_ns, OpenerReply *reply,
                          Descriptors *received) {
    OpenerRequest request = {.operation = operation};
    if (!text_format(request.name, sizeof(request.name), "%s", name))
        return -ENAMETOOLONG;
    return call(&request, &(Descriptors){0}, wait_ns, reply, received);
}

static int open_group_within(const GroupRequest *group, uint64_t wait_ns, int *fds, size_t *ret_failed) {
    OpenerRequest request = {
        .operation = OPENER_OPEN_GROUP,
        .flags = (group->pinned ? OPENER_PINNED : 0U) | (group->exclusive ? OPENER_EXCLUSIVE : 0U),
        .cpu = group->cpu,
        .count = (uint32_t)group->count,
    };
    memcpy(request.events, group->events, group->count * sizeof(Encoding));
    OpenerReply reply = {0};
    Descriptors received, lent = {{group->cgroup_fd}, group->target == TARGET_CGROUP ? 1 : 0};
    int r = call(&request, &lent, wait_ns, &reply, &received);
    if (r < 0)
        *ret_failed = reply.failed;
    else
        memcpy(fds, received.fds, group->count * sizeof(*fds));
    return r;
}

static int open_group(const GroupRequest *group, int *fds, size_t *ret_failed) {
    return open_group_within(group, PATIENT_WAIT_NS, fds, ret_failed);
}

static int open_group_hastily(const GroupRequest *group, int *fds, size_t *ret_failed) {
    return open_group_within(group, HASTY_WAIT_NS, fds, ret_failed);
}

static int tracepoint_id(const char *name, uint64_t *ret) {
    OpenerReply reply = {0};
    Descriptors none;
    int r = call_with_name(OPENER_TRACEPOINT_ID, name, PATIENT_WAIT_NS, &reply, &none);
    if (r >= 0)
        *ret = reply.id;
    return r;
}

static int open_file(const char *path) {
    OpenerReply reply;
    Descriptors received = {0};
    int r = call_with_name(OPENER_OPEN_FILE, path, PATIENT_WAIT_NS, &reply, &received);
    /* A file that the configuration did not name at the start is read with our own rights. */
    if (r == -EPERM)
        return access_direct.open_file(path);
    return r < 0 ? r : received.fds[0];
}

/* The descriptors come once, and stay open. Only the thread that plans calls this. */
static int load_bpf(int *fds, unsigned *ret_failed) {
    static Descriptors loaded;
    OpenerReply reply = {.failed = *ret_failed};
    int r = loaded.count > 0 ? 0 : call_with_name(OPENER_LOAD_BPF, "", PATIENT_WAIT_NS, &reply, &loaded);
    *ret_failed = reply.failed;
    memcpy(fds, loaded.fds, loaded.count * sizeof(*fds));
    return r;
}

static int hook_bpf(unsigned hooks) {
    OpenerReply reply;
    Descriptors none;
    const OpenerRequest request = {.operation = OPENER_HOOK_BPF, .flags = hooks};
    return call(&request, &(Descriptors){0}, PATIENT_WAIT_NS, &reply, &none);
}

const Access *opener_access(void) {
    static const Access access = {.open_group = open_group,
                                  .tracepoint_id = tracepoint_id,
                                  .open_file = open_file,
                                  .load_bpf = load_bpf,
                                  .hook_bpf = hook_bpf};
    return &access;
}

const Access *opener_hasty_access(void) {
    static const Access access = {.open_group = open_group_hastily};
    return &access;
}

int opener_start(const OpenerPolicy *policy, Error *error) {
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) < 0)
        return error_set(error, errno, "cannot start the opener: %m");
    CLEANUP(close) int ours = ends[0];
    CLEANUP(close) int theirs = ends[1];
    opener_pid = fork();
    if (opener_pid < 0)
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

void opener_abort(void) {
    is_aborting = true;
}

void opener_remove_socket(void) {
    OpenerReply reply;
    Descriptors none;
    call_with_name(OPENER_REMOVE_SOCKET, "", WAIT_AT_EXIT_NS, &reply, &none);
}

void opener_stop(void) {
    if (opener_fd < 0)
        return;
    descriptors_close(&exchange.received);
    close(take_fd(&opener_fd));
    /* Not for ever: it may be stopped or stuck, and we may lack the right to kill it. */
    for (int tries = 0; tries < 1000 && waitpid(opener_pid, NULL, WNOHANG) == 0; tries++)
        usleep(1000);
}
