#include "daemon/cgroup/watcher.h"

#include <limits.h>

#include "common/base/text.h"
#include "common/linux/os.h"

enum {
    TIMED_WALKS = 3
};

/* The path follows it. */
typedef struct RecordHead {
    uint64_t inode;
    uint64_t usage_ns;
} RecordHead;

/* What a walk uses. It is the worker's while one is under way. */
typedef struct Walk {
    Arena arena;
    const char *root;
    StringList globs;
    uint64_t room;
    CgroupListing listing;
    uint64_t took_ns;
} Walk;

struct CgroupWatcher {
    Worker *worker;
    CgroupListener listener;
    void *userdata;

    const char *root;
    const StringList *globs;
    uint64_t room;
    bool has_new_aim; /* The walk has not got it yet. */

    Job job;
    Walk walk;
    bool is_walking;
    uint64_t took_ns[TIMED_WALKS];
    uint64_t walks;
    uint64_t seconds_waited;
    uint64_t seconds_between;
};

DEFINE_CLEANUP(CgroupWatcher *, cgroup_watcher_free);

static int add_record(const char *path, uint64_t inode, void *userdata) {
    Buffer *records = userdata;
    buffer_append(records, &(RecordHead){.inode = inode}, sizeof(RecordHead));
    buffer_append(records, path, strlen(path) + 1);
    return records->failed ? -ENOMEM : 0;
}

bool cgroup_listing_next(const CgroupListing *listing, size_t *offset, ListedCgroup *ret) {
    if (*offset >= listing->records.length)
        return false;
    RecordHead head;
    memcpy(&head, listing->records.data + *offset, sizeof(head));
    *ret = (ListedCgroup){head.inode, head.usage_ns, listing->records.data + *offset + sizeof(head)};
    *offset += sizeof(head) + strlen(ret->path) + 1;
    return true;
}

/* Every cgroup has this file, with or without the cpu controller. */
static uint64_t read_usage_ns(const char *root, const char *path) {
    char file[PATH_MAX], text[64];
    text_format(file, sizeof(file), "%s%s/cpu.stat", root, path);
    const char *number = os_read_file(file, text, sizeof(text)) > 0 ? text_after(text, "usage_usec ") : NULL;
    return number ? strtoull(number, NULL, 10) * NS_PER_US : 0;
}

static void add_usage_if_crowded(Walk *walk) {
    ListedCgroup listed;
    uint64_t count = 0;
    for (size_t offset = 0; cgroup_listing_next(&walk->listing, &offset, &listed);)
        count++;
    for (size_t at = 0, next = 0; count > walk->room && cgroup_listing_next(&walk->listing, &next, &listed);
         at = next) {
        const RecordHead head = {listed.inode, read_usage_ns(walk->root, listed.path)};
        memcpy(walk->listing.records.data + at, &head, sizeof(head));
    }
}

static void walk_tree(void *userdata) {
    Walk *walk = &((CgroupWatcher *)userdata)->walk;
    Buffer *records = &walk->listing.records;
    uint64_t start_ns = os_now_ns();
    if (records->failed || records->capacity > 4 * records->length + 4096)
        buffer_done(records);
    buffer_clear(records);
    walk->listing.error = walk->root ? cgroup_tree_walk(walk->root, &walk->globs, add_record, records) : 0;
    if (walk->listing.error >= 0)
        add_usage_if_crowded(walk);
    walk->took_ns = os_now_ns() - start_ns;
}

static int copy_aim(CgroupWatcher *watcher) {
    Walk *walk = &watcher->walk;
    arena_done(&walk->arena);
    walk->globs = (StringList){0};
    walk->root = NULL;
    walk->room = watcher->room;
    if (!watcher->root)
        return 0;
    LIST_EACH(glob, *watcher->globs)
        if (!(glob = arena_strdup(&walk->arena, glob)) || !LIST_APPEND(&walk->arena, walk->globs, glob))
            return -ENOMEM;
    walk->root = arena_strdup(&walk->arena, watcher->root);
    return walk->root ? 0 : -ENOMEM;
}

static void start_walk(CgroupWatcher *watcher) {
    if (watcher->is_walking)
        return;
    int r = watcher->has_new_aim ? copy_aim(watcher) : 0;
    if (r < 0) {
        watcher->listener(&(CgroupListing){.error = r}, watcher->userdata);
        return;
    }
    watcher->has_new_aim = false;
    watcher->is_walking = true;
    watcher->seconds_waited = 0;
    worker_submit(watcher->worker, &watcher->job);
}

static void on_walked(void *userdata) {
    CgroupWatcher *watcher = userdata;
    watcher->is_walking = false;
    watcher->took_ns[watcher->walks++ % TIMED_WALKS] = watcher->walk.took_ns;
    if (!watcher->listener)
        return;
    if (watcher->has_new_aim)
        start_walk(watcher);
    else
        watcher->listener(&watcher->walk.listing, watcher->userdata);
}

int cgroup_watcher_new(sd_event *loop, CgroupListener listener, void *userdata, CgroupWatcher **ret) {
    CLEANUP(cgroup_watcher_free) CgroupWatcher *watcher = malloc(sizeof(*watcher));
    if (!watcher)
        return -ENOMEM;
    *watcher = (CgroupWatcher){
        .listener = listener, .userdata = userdata, .job = {walk_tree, on_walked, watcher, NULL}, .seconds_between = 1};
    int r = worker_new(loop, &watcher->worker);
    if (r >= 0)
        *ret = TAKE(watcher);
    return r;
}

void cgroup_watcher_free(CgroupWatcher *watcher) {
    if (!watcher)
        return;
    watcher->listener = NULL;
    worker_free(watcher->worker);
    arena_done(&watcher->walk.arena);
    buffer_done(&watcher->walk.listing.records);
    free(watcher);
}

void cgroup_watcher_aim(CgroupWatcher *watcher, const char *root, const StringList *globs, uint64_t room) {
    watcher->root = root;
    watcher->room = room;
    watcher->globs = globs;
    watcher->has_new_aim = true;
    start_walk(watcher);
}

/* The least of the latest, since a walk that was preempted says nothing about the cost. */
static double usual_walk_seconds(const CgroupWatcher *watcher) {
    uint64_t least_ns = watcher->took_ns[0];
    for (size_t i = 1; i < TIMED_WALKS; i++)
        least_ns = MIN(least_ns, watcher->took_ns[i]);
    return (double)least_ns / NS_PER_SECOND;
}

void cgroup_watcher_poll(CgroupWatcher *watcher, double max_overhead) {
    watcher->seconds_between = 1 + (uint64_t)(usual_walk_seconds(watcher) / max_overhead);
    watcher->seconds_waited++;
    if (watcher->has_new_aim || (watcher->root && watcher->seconds_waited >= watcher->seconds_between))
        start_walk(watcher);
}

void cgroup_watcher_wait(CgroupWatcher *watcher) {
    worker_drain(watcher->worker);
}

double cgroup_watcher_overhead(const CgroupWatcher *watcher) {
    return usual_walk_seconds(watcher) / (double)watcher->seconds_between;
}
