#pragma once

/* Varlink framing: JSON objects, each ended by a NUL byte. */

#include <jansson.h>
#include <sys/un.h>

#include "common/base/buffer.h"
#include "common/base/error.h"

#define PMUD_DEFAULT_SOCKET "/run/pmud/pmud.sock"

DEFINE_CLEANUP(json_t *, json_decref);

int varlink_address(const char *path, struct sockaddr_un *ret, Error *error);

/* Appends what one read() gives. Returns the number of bytes, 0 at the end of the stream, or negative errno. */
ssize_t varlink_receive(int fd, Buffer *input);

/* Removes the first whole message from `input`, and gives the caller a reference to it.
 * Returns 1, 0 while it is incomplete, -EMSGSIZE past `max_size`, -EBADMSG or -ENOMEM. */
int varlink_take(Buffer *input, size_t max_size, json_t **ret, Error *error);

/* Appends one message, with `digits` significant digits in each real number. Returns 0 or -ENOMEM. */
int varlink_put(Buffer *output, const json_t *message, int digits);

/* Sends as much of `output` as the socket takes, and drops that much. Returns 0 or negative errno; never -EAGAIN. */
int varlink_flush(int fd, Buffer *output);
