#include "daemon/source/perf/cgroup-source.h"

#include <limits.h>

#include "common/base/text.h"
#include "common/linux/os.h"

/* Longer than a scrape interval of one minute. */
#define LAST_SCRAPE_WAIT_NS (75 * NS_PER_SECOND)

typedef struct Scan {
    Cgroups *cgroups;
    const Setup *setup;
    Sweep *sweep;
    uint64_t strangers;
    bool changed;
} Scan;

static void cgroup_free(Cgroup *cgroup, Sweep *sweep) {
    meter_free(cgroup->meter, sweep);
    if (cgroup->fd >= 0)
        os_close(cgroup->fd);
    arena_done(&cgroup->arena);
    free(cgroup);
}

static void unlink_cgroup(Scan *scan, Cgroup **link) {
    Cgroup *cgroup = *link;
    *link = cgroup->next;
    cgroup_free(cgroup, scan->sweep);
    scan->changed = true;
}

static Cgroup *find_counted(const Cgroups *cgroups, const char *path, uint64_t inode) {
    CGROUPS_EACH(cgroup, cgroups)
        if (cgroup->inode == inode && !cgroup_is_gone(cgroup) && text_equal(cgroup->raw_path, path))
            return cgroup;
    return NULL;
}

static int note_present(const char *path, uint64_t inode, void *userdata) {
    Scan *scan = userdata;
    Cgroup *cgroup = find_counted(scan->cgroups, path, inode);
    if (cgroup)
        cgroup->seen = true;
    else
        scan->strangers++;
    return 0;
}

static int cgroup_start(const Scan *scan, const char *path, uint64_t inode, Cgroup *cgroup) {
    char directory[PATH_MAX];
    uint64_t opened_inode = 0;
    text_format(directory, sizeof(directory), "%s%s", scan->setup->cgroup_root.path, path[1] ? path : "");
    int r = os_open_directory(directory, &opened_inode);
    if (r < 0)
        return r;
    cgroup->fd = r;
    cgroup->inode = inode;
    if (path[1] && opened_inode != inode)
        return -ENOENT;
    cgroup->raw_path = arena_strdup(&cgroup->arena, path);
    r = cgroup->raw_path ? cgroup_names_make(&cgroup->arena, path, &cgroup->names) : -ENOMEM;
    return r < 0 ? r : meter_new(&scan->setup->per_cgroup, cgroup->fd, NULL, scan->sweep, &cgroup->meter);
}

static int pick_up(const char *path, uint64_t inode, void *userdata) {
    Scan *scan = userdata;
    Cgroups *cgroups = scan->cgroups;
    if (find_counted(cgroups, path, inode))
        return 0;
    if (cgroups->counted >= scan->setup->config.cgroups.max) {
        scan->strangers++;
        return 0;
    }
    Cgroup *cgroup = malloc(sizeof(*cgroup));
    if (!cgroup)
        return -ENOMEM;
    *cgroup = (Cgroup){.fd = -1};
    int r = cgroup_start(scan, path, inode, cgroup);

    /* One label names one cgroup. Its predecessor gives way; a living one, whose odd bytes print the same, does not. */
    Cgroup **link = &cgroups->first;
    while (r >= 0 && *link) {
        if (!text_equal((*link)->names.path, cgroup->names.path))
            link = &(*link)->next;
        else if (cgroup_is_gone(*link))
            unlink_cgroup(scan, link);
        else
            r = -EEXIST;
    }
    if (r < 0) {
        cgroup_free(cgroup, scan->sweep);
        scan->strangers += r != -ENOENT;
        return r == -ENOENT || r == -EACCES || r == -EEXIST ? 0 : r;
    }
    *link = cgroup;
    cgroups->counted++;
    scan->changed = true;
    return 0;
}

static void retire_missing(Scan *scan) {
    scan->cgroups->counted = 0;
    CGROUPS_EACH(cgroup, scan->cgroups) {
        if (cgroup_is_gone(cgroup))
            continue;
        if (cgroup->seen && scan->cgroups->counted < scan->setup->config.cgroups.max) {
            scan->cgroups->counted++;
            continue;
        }
        /* An open counter would keep the dead cgroup in the kernel. */
        meter_sweep(cgroup->meter, scan->sweep);
        meter_close(cgroup->meter, GAP_ABSENT, false, scan->sweep);
        os_close(take_fd(&cgroup->fd));
        cgroup->gone_ns = scan->sweep->now_ns;
        scan->strangers += cgroup->seen;
        scan->changed = true;
    }
}

/* History is set aside for `max` cgroups, so those that went give theirs up when the living need it. */
static void forget_gone(Scan *scan) {
    uint64_t max = scan->setup->config.cgroups.max, gone = 0;
    CGROUPS_EACH(cgroup, scan->cgroups)
        gone += cgroup_is_gone(cgroup);
    for (Cgroup **link = &scan->cgroups->first; *link;) {
        Cgroup *cgroup = *link;
        uint64_t waiting = cgroup_is_gone(cgroup) ? gone-- : 0;
        if (waiting > max ||
            (waiting > 0 && (cgroup->scraped || scan->sweep->now_ns - cgroup->gone_ns > LAST_SCRAPE_WAIT_NS))) {
            unlink_cgroup(scan, link);
            continue;
        }
        if (waiting > 0 && scan->cgroups->counted + waiting > max)
            meter_drop_history(cgroup->meter);
        link = &cgroup->next;
    }
}

static int walk(Scan *scan, CgroupVisitor visit) {
    const Setup *setup = scan->setup;
    if (!setup->cgroup_root.path || setup->per_cgroup.series.count == 0)
        return 0;
    return cgroup_tree_walk(setup->cgroup_root.path, &setup->config.cgroups.patterns, visit, scan);
}

bool cgroups_scan(Cgroups *cgroups, const Setup *setup, Sweep *sweep) {
    Scan scan = {cgroups, setup, sweep, 0, false};
    CGROUPS_EACH(cgroup, cgroups)
        cgroup->seen = false;
    /* Two walks, so that those that went make room first. An unfinished walk says nothing about who is gone. */
    cgroups->error = walk(&scan, note_present);
    if (cgroups->error >= 0) {
        retire_missing(&scan);
        if (scan.strangers > 0 && cgroups->counted < setup->config.cgroups.max) {
            scan.strangers = 0; /* Counted anew: one that has gone since the first walk was not left out. */
            cgroups->error = walk(&scan, pick_up);
        }
        cgroups->left_out = scan.strangers;
    }
    forget_gone(&scan);
    return scan.changed;
}

void cgroups_note_scrape(const Cgroups *cgroups) {
    CGROUPS_EACH(cgroup, cgroups)
        cgroup->scraped = cgroup_is_gone(cgroup);
}

void cgroups_done(Cgroups *cgroups, Sweep *sweep) {
    Scan scan = {.cgroups = cgroups, .sweep = sweep};
    while (cgroups->first)
        unlink_cgroup(&scan, &cgroups->first);
}
