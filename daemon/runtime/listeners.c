#include "daemon/runtime/listeners.h"

#include <fcntl.h>
#include <grp.h>
#include <libgen.h>
#include <netdb.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <systemd/sd-daemon.h>

#include "common/base/quantity.h"
#include "common/base/text.h"
#include "common/protocol/varlink.h"
#include "daemon/runtime/account.h"

#define STREAM_FLAGS (SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC)

DEFINE_CLEANUP(struct addrinfo *, freeaddrinfo);

int listen_address_parse(const char *text, ListenAddress *ret, Error *error) {
    const char *colon = strrchr(text, ':');
    size_t length = colon ? (size_t)(colon - text) : 0;
    bool bracketed = length >= 2 && text[0] == '[' && text[length - 1] == ']';
    uint64_t port;
    if (!colon || parse_u64(colon + 1, &port) < 0 || port > UINT16_MAX ||
        !text_format(ret->host, sizeof(ret->host), "%.*s", (int)(bracketed ? length - 2 : length), text + bracketed) ||
        strpbrk(ret->host, bracketed ? "[]/" : "[]/:"))
        return error_set(error, EINVAL, "'%s' is not HOST:PORT, such as 127.0.0.1:17680, [::1]:17680 or :17680", text);
    text_format(ret->port, sizeof(ret->port), "%u", (unsigned)port);
    return 0;
}

static int listen_on(const struct addrinfo *address, bool dual_stack) {
    const int yes = 1, v6_only = !dual_stack;
    CLEANUP(close) int fd = socket(address->ai_family, STREAM_FLAGS, 0);
    if (fd < 0 || setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &yes, sizeof(yes)) < 0 ||
        (address->ai_family == AF_INET6 && setsockopt(fd, IPPROTO_IPV6, IPV6_V6ONLY, &v6_only, sizeof(v6_only)) < 0) ||
        bind(fd, address->ai_addr, address->ai_addrlen) < 0 || listen(fd, SOMAXCONN) < 0)
        return -errno;
    return take_fd(&fd);
}

/* Listens on each address that the host has, such as both of localhost's, and passes over those that we lack. */
static int open_host(Listeners *listeners, const char *host, const char *port, bool dual_stack, Error *error) {
    CLEANUP(freeaddrinfo) struct addrinfo *addresses = NULL;
    int status =
        getaddrinfo(host, port, &(struct addrinfo){.ai_socktype = SOCK_STREAM, .ai_flags = AI_NUMERICSERV}, &addresses);
    if (status != 0)
        return error_set(error, EADDRNOTAVAIL, "%s", gai_strerror(status));

    size_t before = listeners->http_count;
    int r = -E2BIG;
    for (const struct addrinfo *at = addresses; at && listeners->http_count < MAX_LISTENERS; at = at->ai_next) {
        r = listen_on(at, dual_stack);
        if (r >= 0)
            listeners->http[listeners->http_count++] = r;
        else if (r == -EADDRINUSE && listeners->http_count == before)
            return error_set(error, r, "%m; is another pmud running? --listen picks another address");
    }
    return listeners->http_count > before ? 0 : error_set(error, r, "%m");
}

static int open_http(Listeners *listeners, const char *text, bool is_only_address, Error *error) {
    ListenAddress address;
    int r = listen_address_parse(text, &address, error);
    if (r < 0)
        return r;
    r = open_host(listeners, address.host[0] ? address.host : "::", address.port, is_only_address || !address.host[0],
                  error);
    if (r == -EAFNOSUPPORT && !address.host[0])
        r = open_host(listeners, "0.0.0.0", address.port, false, error);
    return r < 0 ? error_context(error, r, "cannot listen on %s", text) : 0;
}

static int remove_stale_socket(const struct sockaddr_un *address, Error *error) {
    struct stat status;
    if (lstat(address->sun_path, &status) < 0)
        return 0;
    if (!S_ISSOCK(status.st_mode))
        return error_set(error, EEXIST, "a file that is not a socket is in the way");

    CLEANUP(close) int probe = socket(AF_UNIX, STREAM_FLAGS, 0);
    if (probe >= 0 && (connect(probe, (const struct sockaddr *)address, sizeof(*address)) == 0 || errno == EAGAIN))
        return error_set(error, EADDRINUSE, "it is in use: another pmud is running; --socket picks another path");
    if (errno != ECONNREFUSED || unlink(address->sun_path) < 0)
        return error_set(error, errno, "cannot replace the socket that is there: %m");
    return 0;
}

static int open_control(Listeners *listeners, const char *path, Error *error) {
    struct sockaddr_un address;
    int r = varlink_address(path, &address, error);
    if (r >= 0)
        r = remove_stale_socket(&address, error);
    if (r < 0)
        return r;

    struct sockaddr_un directory = address;
    mode_t old_mask = umask(0022);
    if (mkdir(dirname(directory.sun_path), 0755) < 0 && errno != EEXIST)
        r = -errno;
    umask(0117);
    listeners->control = socket(AF_UNIX, STREAM_FLAGS, 0);
    if (r >= 0 &&
        (listeners->control < 0 || bind(listeners->control, (struct sockaddr *)&address, sizeof(address)) < 0))
        r = -errno;
    umask(old_mask);
    if (r < 0)
        return error_set(error, r, "%m; --socket picks another path");
    listeners->made_socket_file = true;

    const struct group *group = geteuid() == 0 ? getgrnam(SERVICE_ACCOUNT) : NULL;
    if ((group && lchown(path, (uid_t)-1, group->gr_gid) < 0 && errno != EPERM && errno != EINVAL) ||
        listen(listeners->control, SOMAXCONN) < 0)
        return error_set(error, errno, "%m");
    return 0;
}

static int adopt_activated(Listeners *listeners, Error *error) {
    int count = sd_listen_fds(true);
    for (int fd = SD_LISTEN_FDS_START; fd < SD_LISTEN_FDS_START + count; fd++) {
        if (sd_is_socket(fd, AF_UNIX, SOCK_STREAM, true) > 0 && listeners->control < 0)
            listeners->control = fd;
        else if (sd_is_socket_inet(fd, AF_UNSPEC, SOCK_STREAM, true, 0) > 0 && listeners->http_count < MAX_LISTENERS)
            listeners->http[listeners->http_count++] = fd;
        else
            return error_set(error, EINVAL, "socket activation takes one Unix and up to %d TCP stream listeners",
                             MAX_LISTENERS);
        if (fcntl(fd, F_SETFL, O_NONBLOCK) < 0)
            return error_set(error, errno, "cannot use a socket from systemd: %m");
    }
    return 0;
}

int listeners_open(Listeners *listeners, const char *socket_path, const StringList *addresses, Error *error) {
    int r = adopt_activated(listeners, error);
    if (r >= 0 && listeners->control < 0) {
        r = open_control(listeners, socket_path, error);
        if (r < 0)
            return error_context(error, r, "cannot create the socket %s", socket_path);
    }
    if (listeners->http_count == 0)
        for (size_t i = 0; r >= 0 && i < addresses->count; i++)
            r = open_http(listeners, addresses->items[i], addresses->count == 1, error);
    return r;
}

void listeners_done(Listeners *listeners) {
    while (listeners->http_count > 0)
        close(listeners->http[--listeners->http_count]);
    close_cleanup(&listeners->control);
    *listeners = LISTENERS_NONE;
}

void listener_describe(int fd, char *text, size_t size, bool *ret_is_loopback) {
    struct sockaddr_storage address = {0};
    socklen_t length = sizeof(address);
    char host[NI_MAXHOST] = "?", port[NI_MAXSERV] = "?";
    if (getsockname(fd, (struct sockaddr *)&address, &length) == 0)
        getnameinfo((struct sockaddr *)&address, length, host, sizeof(host), port, sizeof(port),
                    NI_NUMERICHOST | NI_NUMERICSERV);
    bool is_v6 = address.ss_family == AF_INET6;
    text_format(text, size, "%s%s%s:%s", is_v6 ? "[" : "", host, is_v6 ? "]" : "", port);
    *ret_is_loopback = text_after(host, "127.") || text_equal(host, "::1");
}

int listener_watch(sd_event *loop, int fd, sd_event_io_handler_t on_ready, void *userdata, sd_event_source **ret) {
    int r = sd_event_add_io(loop, ret, fd, EPOLLIN, on_ready, userdata);
#if LIBSYSTEMD_VERSION >= 248
    if (r >= 0)
        r = sd_event_source_set_ratelimit(*ret, 100 * NS_PER_MS / NS_PER_US, 2000);
#endif
    return r;
}
