#include "daemon/source/bpf/switch-count.h"

#include <errno.h>
#include <string.h>

#include "common/linux/os.h"

int switch_count_read(Buffer *room, uint64_t *ret) {
    static const char key[] = "\nctxt ";
    for (size_t size = MAX(room->capacity / 2, 16384);; size *= 2) {
        char *text = buffer_reserve(room, size);
        if (!text) {
            buffer_done(room);
            return -ENOMEM;
        }
        ssize_t length = os_read_file("/proc/stat", text, size);
        if (length < 0)
            return (int)length;
        const char *line = strstr(text, key);
        if (line && strchr(line + 1, '\n')) {
            *ret = strtoull(line + strlen(key), NULL, 10);
            return 0;
        }
        if ((size_t)length < size / 2)
            return -EBADMSG;
    }
}
