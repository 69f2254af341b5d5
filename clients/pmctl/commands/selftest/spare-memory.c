#include "clients/pmctl/commands/selftest/spare-memory.h"

#include <limits.h>

#include "common/base/quantity.h"
#include "common/base/text.h"
#include "common/linux/os.h"

#define CGROUP_ROOT "/sys/fs/cgroup"

static uint64_t spare_on_machine(void) {
    static const char key[] = "MemAvailable:";
    char text[4096];
    const char *line = os_read_file("/proc/meminfo", text, sizeof(text)) > 0 ? strstr(text, key) : NULL;
    return line ? strtoull(line + strlen(key), NULL, 10) * 1024 : UINT64_MAX;
}

/* False also for "max". */
static bool read_bytes(const char *directory, const char *file, uint64_t *ret) {
    char path[PATH_MAX], text[32];
    return text_format(path, sizeof(path), "%s/%s", directory, file) && os_read_file(path, text, sizeof(text)) > 0 &&
           parse_u64(text, ret) >= 0;
}

uint64_t spare_memory_bytes(void) {
    uint64_t spare = spare_on_machine();
    char cgroups[4096], directory[PATH_MAX];
    const char *own = os_read_file("/proc/self/cgroup", cgroups, sizeof(cgroups)) > 0 ? strstr(cgroups, "0::/") : NULL;
    if (!own || !text_format(directory, sizeof(directory), CGROUP_ROOT "%.*s/", (int)strcspn(own + 3, "\n"), own + 3))
        return spare;

    for (char *slash; (slash = strrchr(directory + strlen(CGROUP_ROOT), '/'));) {
        uint64_t limit, used;
        *slash = '\0';
        if (read_bytes(directory, "memory.max", &limit) && read_bytes(directory, "memory.current", &used))
            spare = MIN(spare, limit - MIN(used, limit));
    }
    return spare;
}
