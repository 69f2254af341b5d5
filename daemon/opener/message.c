#include "daemon/opener/message.h"

#include <errno.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

typedef union Control {
    struct cmsghdr header;
    char space[CMSG_SPACE(GROUP_MAX_EVENTS * sizeof(int))];
} Control;

int message_send(int socket_fd, const void *bytes, size_t size, const Descriptors *descriptors) {
    size_t fds_size = descriptors->count * sizeof(int);
    Control control = {0};
    struct msghdr message = {.msg_iov = &(struct iovec){(void *)bytes, size}, .msg_iovlen = 1};
    if (fds_size > 0) {
        control.header =
            (struct cmsghdr){.cmsg_len = CMSG_LEN(fds_size), .cmsg_level = SOL_SOCKET, .cmsg_type = SCM_RIGHTS};
        memcpy(control.space + CMSG_LEN(0), descriptors->fds, fds_size);
        message.msg_control = &control;
        message.msg_controllen = CMSG_SPACE(fds_size);
    }
    return TEMP_FAILURE_RETRY(sendmsg(socket_fd, &message, MSG_NOSIGNAL)) < 0 ? -errno : 0;
}

ssize_t message_receive(int socket_fd, void *bytes, size_t size, Descriptors *ret) {
    Control control = {0};
    struct msghdr message = {.msg_iov = &(struct iovec){bytes, size},
                             .msg_iovlen = 1,
                             .msg_control = &control,
                             .msg_controllen = sizeof(control)};
    ret->count = 0;
    ssize_t length = TEMP_FAILURE_RETRY(recvmsg(socket_fd, &message, MSG_CMSG_CLOEXEC | MSG_TRUNC));
    if (length < 0)
        return -errno;

    const struct cmsghdr *header = CMSG_FIRSTHDR(&message);
    if (header && header->cmsg_level == SOL_SOCKET && header->cmsg_type == SCM_RIGHTS) {
        ret->count = (header->cmsg_len - CMSG_LEN(0)) / sizeof(int);
        memcpy(ret->fds, control.space + CMSG_LEN(0), ret->count * sizeof(int));
    }
    if (!(message.msg_flags & MSG_CTRUNC))
        return length;
    descriptors_close(ret);
    return -EMFILE;
}

void descriptors_close(Descriptors *descriptors) {
    while (descriptors->count > 0)
        close(descriptors->fds[--descriptors->count]);
}
