#include "clients/pmctl/client/connection.h"

#include <grp.h>
#include <poll.h>
#include <sys/socket.h>
#include <sys/stat.h>

#include "clients/pmctl/client/file-server.h"
#include "clients/pmctl/text/exit-codes.h"
#include "common/base/quantity.h"
#include "common/base/text.h"

enum {
    MAX_REPLY_BYTES = 64 << 20,
    PATIENCE_MS = 300,
};

static int explain_silence(const char *path, int timeout_ms, Error *error) {
    if (text_after(path, FILE_ADDRESS_PREFIX))
        return error_set(error, ETIMEDOUT, "cannot read %s: it takes too long", text_after(path, FILE_ADDRESS_PREFIX));
    return error_set(error, ETIMEDOUT,
                     "pmud at %s has not answered for %s. It may be stopped or hung: see 'systemctl status pmud'", path,
                     format_duration((uint64_t)timeout_ms * NS_PER_MS).text);
}

static int explain_loss(const char *path, Error *error) {
    if (text_after(path, FILE_ADDRESS_PREFIX))
        return error_set(error, EIO, "cannot read %s: 'pmud --serve-file' has ended",
                         text_after(path, FILE_ADDRESS_PREFIX));
    return error_set(error, ECONNRESET, "pmud at %s closed the connection. See 'journalctl -u pmud' for why", path);
}

static int explain_denial(const char *path, Error *error) {
    struct stat info;
    const struct group *group = stat(path, &info) == 0 && info.st_gid != 0 ? getgrgid(info.st_gid) : NULL;
    if (!group)
        return error_set(error, EACCES, "no permission to use %s. Run pmctl with sudo", path);
    return error_set(error, EACCES,
                     "no permission to use %s. Run pmctl with sudo, or join its group with "
                     "'sudo usermod -aG %s $USER' and log in again",
                     path, group->gr_name);
}

static int explain_failed_connect(const char *path, int errnum, Error *error) {
    static const char start_it[] =
        "Start it with 'sudo systemctl start pmud', or name its socket with --socket or PMUD_SOCKET";
    switch (errnum) {
    case ENOENT:
        return error_set(error, errnum, "pmud is not running: there is no socket %s. %s", path, start_it);
    case ECONNREFUSED:
        return error_set(error, errnum, "pmud is not running: nothing listens on %s. %s", path, start_it);
    case EACCES:
        return explain_denial(path, error);
    case EAGAIN:
        return explain_silence(path, CONNECTION_TIMEOUT_MS, error);
    default:
        return error_set(error, errnum, "cannot connect to %s: %m", path);
    }
}

static int open_file(Connection *connection, const char *address, Error *error) {
    pid_t pid = 0;
    int fd = file_server_start(text_after(address, FILE_ADDRESS_PREFIX), &pid, error);
    if (fd < 0)
        return fd;
    *connection = (Connection){.fd = fd, .cancel_fd = -1, .path = address, .file_server = pid};
    return 0;
}

int connection_open(Connection *connection, const char *path, Error *error) {
    if (text_after(path, FILE_ADDRESS_PREFIX))
        return open_file(connection, path, error);
    struct sockaddr_un address;
    int r = varlink_address(path, &address, error);
    if (r < 0)
        return r;
    /* The timeout bounds connect() on a full backlog too. */
    struct timeval timeout = {.tv_sec = CONNECTION_TIMEOUT_MS / 1000};
    CLEANUP(close) int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
    if (fd < 0 || setsockopt(fd, SOL_SOCKET, SO_SNDTIMEO, &timeout, sizeof(timeout)) < 0)
        return error_set(error, errno, "cannot create a socket: %m");
    if (connect(fd, (const struct sockaddr *)&address, sizeof(address)) < 0)
        return explain_failed_connect(path, errno, error);
    *connection = (Connection){.fd = take_fd(&fd), .cancel_fd = -1, .path = path};
    return 0;
}

void connection_close(Connection *connection) {
    close_cleanup(&connection->fd);
    if (connection->file_server > 0)
        file_server_stop(connection->file_server);
    buffer_done(&connection->input);
    *connection = CONNECTION_CLOSED;
}

int connection_send(Connection *connection, const char *method, json_t *parameters, bool more, Error *error) {
    CLEANUP(buffer_done) Buffer output = {0};
    CLEANUP(json_decref)
    json_t *call = json_pack("{s:s+, s:o, s:o*}", "method", "io.pmud.", method, "parameters", parameters, "more",
                             more ? json_true() : NULL);
    if (!call || varlink_put(&output, call, 17) < 0)
        return error_no_memory(error);
    int r = varlink_flush(connection->fd, &output);
    /* A daemon that turns us away says why before it closes, and the next read finds that. */
    if (r == -EPIPE || r == -ECONNRESET)
        return 0;
    if (r < 0)
        return error_set(error, r, "cannot write to %s: %m", connection->path);
    return output.length > 0 ? explain_silence(connection->path, CONNECTION_TIMEOUT_MS, error) : 0;
}

static int explain_refusal(const char *name, const json_t *parameters, Error *error) {
    const char *message = json_string_value(json_object_get(parameters, "message"));
    if (!message) {
        CLEANUP(free) char *details = json_dumps(parameters, JSON_COMPACT);
        /* Our calls are well-formed, so a parameter or method that it refuses is newer than it. */
        bool is_unknown = text_equal(name, "org.varlink.service.InvalidParameter") ||
                          text_equal(name, "org.varlink.service.MethodNotFound");
        return error_set(error, is_unknown ? EOPNOTSUPP : EREMOTEIO, "pmud answered %s %s", name,
                         details ? details : "");
    }
    if (text_equal(name, "io.pmud.PermissionDenied"))
        return error_set(error, EPERM, "%s. Run pmctl with sudo", message);
    /* We ask only for names that Status has listed, so the user's spelling is not the cause. */
    if (text_equal(name, "io.pmud.NoSuchEvent"))
        return error_set(error, ERROR_RELOADED, "pmud's configuration changed meanwhile: %s", message);
    return error_set(error, text_equal(name, "io.pmud.BadRequest") ? ERROR_USAGE : EREMOTEIO, "%s", message);
}

static int take_reply(Connection *connection, json_t **ret, Error *error) {
    CLEANUP(json_decref) json_t *reply = NULL;
    int r = varlink_take(&connection->input, MAX_REPLY_BYTES, &reply, error);
    if (r < 0)
        return error_context(error, r, "what answers on %s is not pmud", connection->path);
    if (r == 0)
        return 0;

    connection->continues = json_is_true(json_object_get(reply, "continues"));
    json_t *parameters = json_object_get(reply, "parameters");
    const char *refusal = json_string_value(json_object_get(reply, "error"));
    if (refusal)
        return explain_refusal(refusal, parameters, error);
    *ret = parameters ? json_incref(parameters) : json_object();
    return *ret ? 1 : error_no_memory(error);
}

/* Returns 0 once there is input. For the first PATIENCE_MS nothing cancels the wait, so that typing ahead does not
 * spoil a connection that is merely busy. */
static int await_input(const Connection *connection, int timeout_ms, Error *error) {
    struct pollfd fds[] = {{.fd = connection->fd, .events = POLLIN}, {.fd = connection->cancel_fd, .events = POLLIN}};
    int ready = poll(fds, 1, PATIENCE_MS);
    bool slow = ready == 0;
    if (slow)
        ready = poll(fds, 2, MAX(timeout_ms - PATIENCE_MS, 0));
    if (ready == 0)
        return explain_silence(connection->path, timeout_ms, error);
    /* A signal, such as that of a resize, cancels as input does. */
    if (ready < 0 && !(errno == EINTR && slow && connection->cancel_fd >= 0))
        return error_set(error, errno, "cannot wait for %s: %m", connection->path);
    return fds[0].revents ? 0 : error_set(error, ECANCELED, "pmud at %s is slow to answer", connection->path);
}

int connection_receive(Connection *connection, int timeout_ms, json_t **ret, Error *error) {
    int r;
    while ((r = take_reply(connection, ret, error)) == 0) {
        r = await_input(connection, timeout_ms, error);
        if (r == -EINTR)
            continue;
        if (r < 0)
            return r;
        ssize_t length = varlink_receive(connection->fd, &connection->input);
        if (length == 0 || length == -ECONNRESET)
            return explain_loss(connection->path, error);
        if (length < 0 && length != -EINTR)
            return error_set(error, (int)length, "cannot read from %s: %m", connection->path);
    }
    return r < 0 ? r : 0;
}

int connection_call(Connection *connection, const char *method, json_t *parameters, json_t **ret, Error *error) {
    int r = connection_send(connection, method, parameters, false, error);
    return r < 0 ? r : connection_receive(connection, CONNECTION_TIMEOUT_MS, ret, error);
}

int daemon_call(const char *path, const char *method, json_t *parameters, json_t **ret, Error *error) {
    CLEANUP(json_decref) json_t *owned = parameters;
    CLEANUP(connection_close) Connection connection = CONNECTION_CLOSED;
    int r = connection_open(&connection, path, error);
    return r < 0 ? r : connection_call(&connection, method, TAKE(owned), ret, error);
}

int daemon_call_patiently(const char *path, const char *method, json_t *parameters, json_t **ret, Error *error) {
    CLEANUP(connection_close) Connection connection = CONNECTION_CLOSED;
    CLEANUP(json_decref) json_t *owned = parameters;
    int r = connection_open(&connection, path, error);
    if (r >= 0)
        r = connection_send(&connection, method, TAKE(owned), false, error);
    while (r >= 0) {
        r = connection_receive(&connection, CONNECTION_TIMEOUT_MS / 2, ret, error);
        if (r != -ETIMEDOUT)
            break;
        CLEANUP(json_decref) json_t *status = NULL;
        r = daemon_call(path, "Status", json_object(), &status, error);
    }
    return r;
}
