#include "common/linux/topology.h"

#include <errno.h>

#include "common/base/text.h"
#include "common/linux/os.h"

/* Reads the number that a file starts with. Leaves `*value` alone when the kernel has none to give. */
static int read_leading_number(const char *directory, const char *file, int *value) {
    char path[128], text[32], *end;
    text_format(path, sizeof(path), "%s/%s", directory, file);
    ssize_t length = os_read_file(path, text, sizeof(text));
    if (length < 0)
        return length == -ENOENT ? 0 : (int)length;
    long number = strtol(text, &end, 10);
    if (end != text && number >= 0 && number <= INT32_MAX)
        *value = (int)number;
    return 0;
}

static int read_l3(const char *cpu_directory, int *l3) {
    for (int index = 0;; index++) {
        char directory[96];
        int level = 0, id = -1;
        text_format(directory, sizeof(directory), "%s/cache/index%d", cpu_directory, index);
        int r = read_leading_number(directory, "level", &level);
        if (r < 0 || level == 0)
            return r;
        if (level != 3)
            continue;
        r = read_leading_number(directory, "id", &id);
        if (r < 0 || id < 0)
            return r < 0 ? r : read_leading_number(directory, "shared_cpu_list", l3);
        *l3 = id;
        return 0;
    }
}

static int note_node(const OsEntry *entry, void *node) {
    const char *number = text_after(entry->name, "node");
    if (number)
        *(int *)node = (int)strtol(number, NULL, 10);
    return 0;
}

int topology_read(int cpu, CpuPlace *ret) {
    char directory[64];
    CpuPlace place = {.cpu = cpu, .core = cpu};
    text_format(directory, sizeof(directory), CPU_DIRECTORY "/cpu%d", cpu);

    int r = read_leading_number(directory, "topology/physical_package_id", &place.socket);
    if (r >= 0)
        r = read_leading_number(directory, "topology/die_id", &place.die);
    if (r >= 0)
        r = read_leading_number(directory, "topology/core_id", &place.core);
    place.l3 = place.socket;
    if (r >= 0)
        r = read_l3(directory, &place.l3);
    if (r >= 0)
        r = os_list_directory(directory, note_node, &place.node);
    if (r < 0 && r != -ENOENT)
        return r;
    *ret = place;
    return 0;
}

int online_cpus_read(CpuList *ret, Error *error) {
    int r = cpu_list_read(CPU_DIRECTORY "/online", ret);
    return r < 0 ? error_set(error, r, "cannot read " CPU_DIRECTORY "/online: %m") : 0;
}
