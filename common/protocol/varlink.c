#include "common/protocol/varlink.h"

#include <sys/socket.h>

#include "common/base/text.h"

enum {
    RECEIVE_SIZE = 16384,
    MAX_NESTING = 32,
};

int varlink_address(const char *path, struct sockaddr_un *ret, Error *error) {
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    if (!path[0])
        return error_set(error, EINVAL, "the socket path is empty");
    if (!text_format(address.sun_path, sizeof(address.sun_path), "%s", path))
        return error_set(error, ENAMETOOLONG, "the socket path %s is longer than the kernel's limit of %zu bytes", path,
                         sizeof(address.sun_path) - 1);
    *ret = address;
    return 0;
}

ssize_t varlink_receive(int fd, Buffer *input) {
    char *end = buffer_reserve(input, RECEIVE_SIZE);
    if (!end)
        return -ENOMEM;
    ssize_t length = read(fd, end, RECEIVE_SIZE);
    if (length < 0)
        return -errno;
    input->length += (size_t)length;
    return length;
}

/* jansson recurses, and its own limit of 2048 levels is fixed when it is built. */
static bool nests_too_deep(const char *text) {
    int depth = 0;
    bool in_string = false;
    for (; *text; text++) {
        if (in_string && *text == '\\' && text[1])
            text++;
        else if (*text == '"')
            in_string = !in_string;
        else if (!in_string)
            depth += (*text == '[' || *text == '{') - (*text == ']' || *text == '}');
        if (depth > MAX_NESTING)
            return true;
    }
    return false;
}

int varlink_take(Buffer *input, size_t max_size, json_t **ret, Error *error) {
    const char *end = input->length > 0 ? memchr(input->data, '\0', input->length) : NULL;
    size_t size = end ? (size_t)(end - input->data) : input->length;
    if (size > max_size)
        return error_set(error, EMSGSIZE, "the message is longer than the limit of %zu bytes", max_size);
    if (!end)
        return 0;
    if (nests_too_deep(input->data))
        return error_set(error, EBADMSG, "the message nests deeper than the limit of %d levels", MAX_NESTING);

    json_error_t problem;
    CLEANUP(json_decref) json_t *message = json_loadb(input->data, size, 0, &problem);
    buffer_drop_front(input, size + 1);
    /* jansson gives no reason when it is memory that it lacks. */
    if (!message && !problem.text[0])
        return error_no_memory(error);
    if (!json_is_object(message))
        return error_set(error, EBADMSG, "the message is not a JSON object: %s", message ? "an array" : problem.text);
    *ret = TAKE(message);
    return 1;
}

static int append_piece(const char *bytes, size_t size, void *output) {
    buffer_append(output, bytes, size);
    return 0;
}

int varlink_put(Buffer *output, const json_t *message, int digits) {
    int r = json_dump_callback(message, append_piece, output, JSON_COMPACT | JSON_REAL_PRECISION(digits));
    buffer_append(output, "", 1);
    return r < 0 || output->failed ? -ENOMEM : 0;
}

int varlink_flush(int fd, Buffer *output) {
    while (output->length > 0) {
        ssize_t sent = send(fd, output->data, output->length, MSG_NOSIGNAL);
        if (sent < 0)
            return errno == EAGAIN ? 0 : -errno;
        buffer_drop_front(output, (size_t)sent);
    }
    return 0;
}
