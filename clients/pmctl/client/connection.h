#pragma once

/* The client's side of the daemon's socket. Methods are named without "io.pmud.".
 * A daemon too old for a method or a parameter gives -EOPNOTSUPP. Its other refusals come back as -EPERM, -ERROR_USAGE
 * (a bad range), -ERROR_RELOADED (a name that has gone) or -EREMOTEIO, with its message. */

#include "common/protocol/varlink.h"

enum {
    /* A daemon that says nothing for this long is taken for hung. */
    CONNECTION_TIMEOUT_MS = 10000
};

/* In place of a socket, this and the path of a history file. */
#define FILE_ADDRESS_PREFIX "file:"

typedef struct Connection {
    int fd; /* Owned. -1 when closed. */
    const char *path;
    pid_t file_server; /* 0 for a daemon. */
    Buffer input;
    /* Borrowed, or -1; set it after opening. Once a reply is slow, input here ends the wait with -ECANCELED, which
     * spoils the connection. */
    int cancel_fd;
    bool continues; /* Whether more replies follow the last one taken. */
} Connection;

#define CONNECTION_CLOSED ((Connection){.fd = -1, .cancel_fd = -1})

/* Fails with -ENOENT or -ECONNREFUSED when no daemon runs, and -EACCES when we may not use it. Keeps `path`. */
int connection_open(Connection *connection, const char *path, Error *error);
void connection_close(Connection *connection);

static inline void connection_close_cleanup(Connection *connection) {
    connection_close(connection);
}

/* These take the reference to `parameters`; NULL counts as out of memory, so pass json_object() for none.
 * The caller owns `*ret`, the reply's parameters. */
int connection_call(Connection *connection, const char *method, json_t *parameters, json_t **ret, Error *error);
/* One call on a connection of its own. */
int daemon_call(const char *path, const char *method, json_t *parameters, json_t **ret, Error *error);
/* The same for a call that has the daemon plan, which for many events can take minutes. It waits for as long as the
 * daemon answers others, which tells that from a hang. */
int daemon_call_patiently(const char *path, const char *method, json_t *parameters, json_t **ret, Error *error);
/* Sends a call and does not wait. With `more`, it asks for a stream of replies. */
int connection_send(Connection *connection, const char *method, json_t *parameters, bool more, Error *error);

/* Waits for the next reply. Fails with -ETIMEDOUT after `timeout_ms` without a byte. */
int connection_receive(Connection *connection, int timeout_ms, json_t **ret, Error *error);
