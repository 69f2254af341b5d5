#include "common/cgroup/pod-logs.h"

#include <dirent.h>
#include <errno.h>

#include "common/base/text.h"
#include "common/linux/os.h"

/* Fewer digits than these could be the start of another container's id. */
#define SHORTEST_CONTAINER_ID 12

typedef struct LogListing {
    Arena *arena;
    PodLogs *logs;
} LogListing;

typedef int (*EntryVisitor)(const OsEntry *entry, void *userdata);

/* Kubernetes allows no "_" in any of these names. Returns 1, 0 when there are not three parts, or -ENOMEM. */
static int split_in_three(Arena *arena, const char *name, char *parts[3]) {
    if (!text_is_printable(name))
        return 0;
    char *rest = arena_strdup(arena, name);
    if (!rest)
        return -ENOMEM;
    for (size_t i = 0; i < 3; i++) {
        parts[i] = strsep(&rest, "_");
        if (!parts[i] || !parts[i][0])
            return 0;
    }
    return rest == NULL;
}

static int note_pod(const OsEntry *entry, void *userdata) {
    const LogListing *listing = userdata;
    char *parts[3];
    int r = split_in_three(listing->arena, entry->name, parts);
    if (r <= 0)
        return r;
    return LIST_APPEND(listing->arena, listing->logs->pods, (PodLog){parts[2], parts[0], parts[1], ""}) ? 0 : -ENOMEM;
}

static int note_container(const OsEntry *entry, void *userdata) {
    const LogListing *listing = userdata;
    char *parts[3];
    int r = split_in_three(listing->arena, entry->name, parts);
    if (r <= 0 || !text_ends_with(parts[2], ".log"))
        return MIN(r, 0);
    parts[2][strlen(parts[2]) - strlen(".log")] = '\0';
    char *dash = strrchr(parts[2], '-');
    if (!dash || dash == parts[2] || strlen(dash + 1) < SHORTEST_CONTAINER_ID)
        return 0;
    *dash = '\0';
    const PodLog log = {dash + 1, parts[1], parts[0], parts[2]};
    return LIST_APPEND(listing->arena, listing->logs->containers, log) ? 0 : -ENOMEM;
}

DEFINE_CLEANUP(DIR *, closedir);

static int list_with_privilege(const Access *access, const char *path, EntryVisitor visit, LogListing *listing) {
    CLEANUP(close) int fd = access->open_file(path);
    if (fd < 0)
        return fd;
    CLEANUP(closedir) DIR *directory = fdopendir(fd);
    if (!directory)
        return -errno;
    take_fd(&fd);
    int r = 0;
    for (const struct dirent *entry; r >= 0 && (entry = readdir(directory));)
        r = visit(&(OsEntry){.name = entry->d_name}, listing);
    return r;
}

/* Returns whether it could be listed, or negative errno for a failure that may pass. */
static int list(const Access *access, const char *path, EntryVisitor visit, LogListing *listing) {
    int r = os_list_directory(path, visit, listing);
    if (r == -EACCES)
        r = list_with_privilege(access, path, visit, listing);
    if (r == -ENOENT || r == -ENOTDIR || r == -EACCES)
        return 0;
    return r < 0 ? r : 1;
}

int pod_logs_read(Arena *arena, const Access *access, PodLogs *ret) {
    PodLogs logs = {0};
    LogListing listing = {arena, &logs};
    int r = list(access, POD_LOG_DIRECTORY, note_pod, &listing);
    if (r >= 0)
        r = list(access, CONTAINER_LOG_DIRECTORY, note_container, &listing);
    if (r < 0)
        return r;
    logs.lists_containers = r > 0;
    *ret = logs;
    return 0;
}

const PodLog *pod_logs_find_pod(const PodLogs *logs, const char *uid) {
    for (size_t i = 0; i < logs->pods.count; i++)
        if (text_equal(logs->pods.items[i].id, uid))
            return &logs->pods.items[i];
    return NULL;
}

const PodLog *pod_logs_find_container(const PodLogs *logs, const char *id) {
    for (size_t i = 0; i < logs->containers.count; i++)
        if (text_after(id, logs->containers.items[i].id))
            return &logs->containers.items[i];
    return NULL;
}
