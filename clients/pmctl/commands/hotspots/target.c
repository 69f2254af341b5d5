#include "clients/pmctl/commands/hotspots/target.h"

#include <limits.h>

#include "clients/pmctl/commands/hotspots/proc.h"
#include "common/base/suggest.h"
#include "common/base/text.h"
#include "common/cgroup/names.h"
#include "common/cgroup/tree.h"
#include "common/linux/os.h"

enum {
    MATCHES_SHOWN = 4
};

typedef struct NameSearch {
    Arena *arena;
    const char *name;
    const char *as_service; /* The same with ".service", which systemctl also lets one leave out. */
    PodLogs logs;
    StringList paths, service_paths;
    Suggestion suggestion;
} NameSearch;

static bool lies_in(const char *path, const char *parent) {
    const char *rest = text_after(path, parent);
    return rest && (rest[0] == '/' || text_equal(parent, "/"));
}

/* A cgroup's samples include those of the cgroups in it, which share its names. */
static int add_outermost(Arena *arena, StringList *paths, const char *path) {
    LIST_EACH(found, *paths)
        if (lies_in(path, found))
            return 0;
    path = arena_strdup(arena, path);
    return path && LIST_APPEND(arena, *paths, path) ? 0 : -ENOMEM;
}

static int learn_pod(const char *path, UNUSED uint64_t inode, void *userdata) {
    NameSearch *search = userdata;
    CLEANUP(arena_done) Arena scratch = {0};
    CgroupNames names;
    int r = cgroup_names_make(&scratch, path, &names);
    if (r < 0 || names.kind != CGROUP_CONTAINER || !names.pod[0])
        return r;
    r = cgroup_names_make(search->arena, path, &names);
    if (r >= 0)
        r = cgroup_names_complete(search->arena, &search->logs, &names);
    return r < 0 ? r : cgroup_names_share_pod(search->arena, &names, &search->logs);
}

static int try_cgroup(const char *path, UNUSED uint64_t inode, void *userdata) {
    NameSearch *search = userdata;
    CLEANUP(arena_done) Arena scratch = {0};
    CgroupNames names;
    if (cgroup_names_make(&scratch, path, &names) < 0 || cgroup_names_complete(&scratch, &search->logs, &names) < 0)
        return -ENOMEM;
    suggestion_offer(&search->suggestion, search->name[0] == '/' ? names.path : names.title);
    if (text_equal(names.path, search->name) || cgroup_names_match(&names, search->name))
        return add_outermost(search->arena, &search->paths, path);
    if (cgroup_names_match(&names, search->as_service))
        return add_outermost(search->arena, &search->service_paths, path);
    return 0;
}

static int refuse_several(const char *name, const StringList *paths, Error *error) {
    CLEANUP(buffer_done) Buffer list = {0};
    for (size_t i = 0; i < MIN(paths->count, MATCHES_SHOWN); i++)
        buffer_printf(&list, "%s%s", i > 0 ? ", " : "", paths->items[i]);
    return error_set(error, ENOTUNIQ, "'%s' fits %zu cgroups; give the path of one: %s%s", name, paths->count,
                     buffer_text(&list), paths->count > MATCHES_SHOWN ? ", ..." : "");
}

static int find_by_name(const char *root, Arena *arena, const char *name, const char **ret, Error *error) {
    const char *everything = "/**";
    StringList globs = {&everything, 1};
    NameSearch search = {arena, name, arena_printf(arena, "%s.service", name), .suggestion.typed = name};
    int r = search.as_service ? pod_logs_read(arena, &access_direct, &search.logs) : -ENOMEM;
    if (r >= 0 && search.logs.pods.count == 0 && search.logs.containers.count > 0)
        r = cgroup_tree_walk(root, &globs, learn_pod, &search);
    if (r >= 0)
        r = cgroup_tree_walk(root, &globs, try_cgroup, &search);
    if (r < 0)
        return error_set(error, r, "cannot look through the cgroups in %s: %m", root);

    const StringList *paths = search.paths.count > 0 ? &search.paths : &search.service_paths;
    if (paths->count > 1)
        return refuse_several(name, paths, error);
    if (paths->count == 0) {
        const char *phrase = suggestion_phrase(&search.suggestion);
        return error_set(error, ENOENT, "no running cgroup, unit, pod or container is called '%s'%s", name,
                         phrase[0] ? phrase : "; 'systemd-cgls' and 'pmctl top --view services' list them");
    }
    *ret = paths->items[0];
    return 0;
}

static int open_path(SampleTarget *target, const char *root, const char *path) {
    char full[PATH_MAX];
    if (strstr(path, "/..") || !text_format(full, sizeof(full), "%s%s", root, path))
        return -ENOENT;
    int fd = os_open_directory(full, &(uint64_t){0});
    if (fd < 0)
        return fd;
    target->cgroup = path;
    target->cgroup_fd = fd;
    return 0;
}

int target_open_cgroup(SampleTarget *target, Arena *arena, const char *name, Error *error) {
    CgroupRoot root;
    int r = cgroup_root_find(&root, error);
    if (r < 0)
        return r;
    if (!root.path)
        return error_set(error, EOPNOTSUPP, "cannot sample a cgroup: %s; -p PID works without", root.problem);

    const char *within = text_after(name, root.path);
    const char *path = within && within[0] == '/' ? within : name;
    if (path[0] != '/' || open_path(target, root.path, path) < 0) {
        r = find_by_name(root.path, arena, path, &path, error);
        if (r < 0)
            return r;
        r = open_path(target, root.path, path);
        if (r < 0)
            return error_set(error, r, "cannot open the cgroup %s: %m", path);
    }
    target->title = path;
    return 0;
}

/* NULL when the process is in no cgroup below the root. */
static const char *cgroup_of_process(Arena *arena, pid_t pid) {
    char text[2 * PATH_MAX] = "\n";
    if (os_read_file(proc_path(pid, "cgroup").text, text + 1, sizeof(text) - 1) < 0)
        return NULL;
    const char *line = strstr(text, "\n0::/");
    if (!line)
        return NULL;
    const char *path = line + strlen("\n0::");
    size_t length = strcspn(path, "\n");
    return length > 1 ? arena_strndup(arena, path, length) : NULL;
}

int target_open_process(SampleTarget *target, Arena *arena, pid_t pid, Error *error) {
    ProcessOrigin origin;
    if (proc_read_origin(pid, &origin) < 0)
        return error_set(error, ESRCH, "there is no process %d; if it has ended, sample its service with --cgroup",
                         pid);
    char name[PROCESS_NAME_SIZE] = "";
    proc_read_name(origin.pid, name);
    target->pid = origin.pid;
    target->title = arena_printf(arena, "%s:%d", name, origin.pid);
    if (!target->title)
        return error_no_memory(error);

    /* Its cgroup only spares the rest of the machine the interrupts, so we can do without. */
    CgroupRoot root = {0};
    const char *path = cgroup_of_process(arena, origin.pid);
    if (path && cgroup_root_find(&root, &(Error){0}) >= 0 && root.path)
        open_path(target, root.path, path);
    return 0;
}
