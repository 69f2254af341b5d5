#include "common/linux/access.h"

#include <fcntl.h>
#include <limits.h>

#include "common/base/quantity.h"
#include "common/base/text.h"
#include "common/linux/os.h"

bool tracepoint_name_is_valid(const char *name) {
    static const char allowed[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-";
    size_t subsystem = strspn(name, allowed);
    if (subsystem == 0 || name[subsystem] != ':')
        return false;
    const char *event = name + subsystem + 1;
    return event[0] && !event[strspn(event, allowed)];
}

static int stop_at_first_entry(UNUSED const OsEntry *entry, UNUSED void *userdata) {
    return -EEXIST;
}

static int read_tracepoint_id(const char *name, uint64_t *ret) {
    static const char *const roots[] = {"/sys/kernel/tracing/events", "/sys/kernel/debug/tracing/events"};
    if (!tracepoint_name_is_valid(name))
        return -ENOENT;

    int subsystem = (int)strcspn(name, ":");
    for (size_t i = 0; i < ELEMENTS(roots); i++) {
        char path[PATH_MAX], id[32];
        if (!text_format(path, sizeof(path), "%s/%.*s/%s/id", roots[i], subsystem, name, name + subsystem + 1))
            return -ENOENT;
        ssize_t length = os_read_file(path, id, sizeof(id));
        if (length >= 0)
            return parse_u64(id, ret);
        if (length != -ENOENT && length != -ENOTDIR && length != -ENAMETOOLONG)
            return (int)length;
        if (os_list_directory(roots[i], stop_at_first_entry, NULL) == -EEXIST)
            return -ENOENT;
    }
    return -ENODEV;
}

static int open_file(const char *path) {
    int fd = open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY);
    return fd < 0 ? -errno : fd;
}

const Access access_direct = {
    .open_group = counter_group_open, .tracepoint_id = read_tracepoint_id, .open_file = open_file};
