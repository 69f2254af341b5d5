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

int topology_number_core(CpuPlace *place) {
    char directory[64];
    text_format(directory, sizeof(directory), CPU_DIRECTORY "/cpu%d", place->cpu);
    return read_leading_number(directory, "topology/thread_siblings_list", &place->core);
}

typedef struct CoreId {
    int socket;
    int id;
    int first_cpu; /* -1 if the kernel does not say. */
} CoreId;

static int read_core_id(int cpu, CoreId *ret) {
    char directory[64];
    text_format(directory, sizeof(directory), CPU_DIRECTORY "/cpu%d/topology", cpu);
    *ret = (CoreId){.id = cpu, .first_cpu = -1};
    int r = read_leading_number(directory, "physical_package_id", &ret->socket);
    if (r >= 0)
        r = read_leading_number(directory, "core_id", &ret->id);
    return r < 0 ? r : read_leading_number(directory, "thread_siblings_list", &ret->first_cpu);
}

int topology_core_ids_repeat(const CpuList *online) {
    CLEANUP(free) CoreId *cores = calloc(cpu_list_count(online) + 1, sizeof(*cores));
    if (!cores)
        return -ENOMEM;
    size_t count = 0;
    CPU_LIST_FOREACH(cpu, online) {
        CoreId *core = &cores[count++];
        int r = read_core_id(cpu, core);
        if (r < 0)
            return r;
        for (const CoreId *other = cores; other < core; other++)
            if (other->socket == core->socket && other->id == core->id && other->first_cpu != core->first_cpu)
                return 1;
    }
    return 0;
}

int online_cpus_read(CpuList *ret, Error *error) {
    int r = cpu_list_read(CPU_DIRECTORY "/online", ret);
    return r < 0 ? error_set(error, r, "cannot read " CPU_DIRECTORY "/online: %m") : 0;
}
