#include "common/cgroup/tree.h"

#include <fnmatch.h>
#include <limits.h>

#include "common/base/text.h"
#include "common/linux/os.h"

static int is_perf_on_v1(void) {
    static const char key[] = "\nperf_event\t";
    char text[2048];
    ssize_t length = os_read_file("/proc/cgroups", text, sizeof(text));
    if (length < 0)
        return length == -ENOENT ? 0 : (int)length;
    const char *line = strstr(text, key);
    return line && strtol(line + strlen(key), NULL, 10) != 0;
}

/* Returns 1, 0, or negative errno. */
static int has_file(const char *directory, const char *name) {
    char path[PATH_MAX], text[8];
    text_format(path, sizeof(path), "%s/%s", directory, name);
    int r = (int)os_read_file(path, text, sizeof(text));
    if (r == -ENOENT || r == -ENOTDIR)
        return 0;
    return r < 0 ? r : 1;
}

int cgroup_root_find_at(const char *mount, bool for_perf, CgroupRoot *ret, Error *error) {
    const char *const usual[] = {"/sys/fs/cgroup", "/sys/fs/cgroup/unified", NULL}, *const given[] = {mount, NULL};
    *ret =
        (CgroupRoot){.problem = mount ? "there is no cgroup v2 hierarchy at [cgroups] root"
                                      : "this host has only cgroup v1; boot with systemd.unified_cgroup_hierarchy=1"};
    for (const char *const *path = mount ? given : usual; *path; path++) {
        int r = has_file(*path, "cgroup.controllers");
        if (r == 0)
            continue;
        if (r > 0)
            r = for_perf ? is_perf_on_v1() : 0;
        if (r < 0)
            return error_set(error, r, "cannot look at the cgroups in %s: %m", *path);
        *ret = r ? (CgroupRoot){.problem = "the perf_event controller is bound to cgroup v1, so v2 cgroups cannot be "
                                           "counted; boot with cgroup_no_v1=perf_event"}
                 : (CgroupRoot){.path = *path};
        break;
    }
    return 0;
}

int cgroup_root_find(CgroupRoot *ret, Error *error) {
    return cgroup_root_find_at(NULL, true, ret, error);
}

/* The true root lacks this file. */
bool cgroup_root_is_private(const char *root) {
    return has_file(root, "cgroup.type") > 0;
}

enum {
    MATCHES = 1 << 0,
    MAY_MATCH_BELOW = 1 << 1,
};

/* Copies the first level's name, and returns the rest. */
static const char *take_level(const char *path, char name[NAME_MAX + 1]) {
    size_t length = strcspn(path, "/");
    memcpy(name, path, MIN(length, NAME_MAX));
    name[MIN(length, NAME_MAX)] = '\0';
    return path + length;
}

static unsigned match(const char *glob, const char *path) {
    char pattern[NAME_MAX + 1], name[NAME_MAX + 1];
    glob += strspn(glob, "/");
    path += strspn(path, "/");
    if (!glob[0])
        return path[0] ? 0 : MATCHES;
    const char *rest_of_glob = take_level(glob, pattern), *rest_of_path = take_level(path, name);
    if (text_equal(pattern, "**"))
        return MAY_MATCH_BELOW | match(rest_of_glob, path) | (path[0] ? match(glob, rest_of_path) : 0);
    if (!path[0])
        return MAY_MATCH_BELOW;
    /* systemd's names have backslashes, and people paste them as they are. */
    return fnmatch(pattern, name, FNM_NOESCAPE) == 0 ? match(rest_of_glob, rest_of_path) : 0;
}

static bool is_of_kind(const char *word, const CgroupNames *names) {
    if (text_equal(word, CGROUP_MATCH_CONTAINERS))
        return names->kind == CGROUP_CONTAINER;
    return names->kind == CGROUP_SERVICE && !names->container[0];
}

bool cgroup_is_matched(const StringList *patterns, const char *raw_path, const CgroupNames *names) {
    LIST_EACH(pattern, *patterns)
        if (pattern[0] == '/' ? match(pattern, raw_path) & MATCHES : is_of_kind(pattern, names))
            return true;
    return false;
}

static const char *glob_for_all = "/**";
const StringList CGROUP_GLOBS_FOR_ALL = {&glob_for_all, 1};

const StringList *cgroup_globs_for(const StringList *patterns) {
    LIST_EACH(pattern, *patterns)
        if (pattern[0] != '/')
            return &CGROUP_GLOBS_FOR_ALL;
    return patterns;
}

typedef struct Walk {
    const StringList *globs;
    CgroupVisitor visit;
    void *userdata;
    char path[PATH_MAX];
    size_t root_length;
    int depth;
} Walk;

static int enter(Walk *walk, uint64_t inode);

static int visit_entry(const OsEntry *entry, void *userdata) {
    Walk *walk = userdata;
    if (!entry->is_directory)
        return 0;
    size_t length = strlen(walk->path);
    int r = 0;
    walk->depth++;
    if (text_format(walk->path + length, sizeof(walk->path) - length, "/%s", entry->name))
        r = enter(walk, entry->inode);
    walk->depth--;
    walk->path[length] = '\0';
    return r;
}

static int enter(Walk *walk, uint64_t inode) {
    const char *path = walk->depth > 0 ? walk->path + walk->root_length : "/";
    unsigned found = 0;
    LIST_EACH(glob, *walk->globs)
        found |= match(glob, path);
    int r = found & MATCHES ? walk->visit(path, inode, walk->userdata) : 0;
    if (r < 0 || !(found & MAY_MATCH_BELOW) || walk->depth == CGROUP_MAX_DEPTH)
        return r;
    r = os_list_directory(walk->path, visit_entry, walk);
    /* It has just gone, or its owner keeps it private. */
    return r == -ENOENT || r == -ENODEV || r == -EACCES ? 0 : r;
}

int cgroup_tree_walk(const char *root, const StringList *globs, CgroupVisitor visit, void *userdata) {
    Walk walk = {globs, visit, userdata, .root_length = strlen(root)};
    text_format(walk.path, sizeof(walk.path), "%s", root);
    return enter(&walk, 0);
}
