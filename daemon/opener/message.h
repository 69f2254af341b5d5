#pragma once

/* A datagram with descriptors attached. */

#include "common/linux/counter-group.h"

typedef struct Descriptors {
    int fds[GROUP_MAX_EVENTS];
    size_t count;
} Descriptors;

/* The descriptors stay the caller's. */
int message_send(int socket_fd, const void *bytes, size_t size, const Descriptors *descriptors);

/* The caller owns the descriptors. Returns the message's whole size, which can exceed `size`; 0 at the end of the
 * stream; or -EMFILE when the descriptors did not all fit in our table. */
ssize_t message_receive(int socket_fd, void *bytes, size_t size, Descriptors *ret);

void descriptors_close(Descriptors *descriptors);
