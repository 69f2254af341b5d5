#include "daemon/source/namer.h"

#include <errno.h>

#include "common/linux/os.h"
#include "daemon/store/charging.h"
#include "daemon/store/target-labels.h"

/* A log outlasts its container, so one that has just gone can still be named. */
#define YOUNG_NS (30 * NS_PER_SECOND)
#define SECONDS_BETWEEN_LOOKS_FOR_OLD 15

typedef struct LogListing {
    Arena arena;
    PodLogs logs;
} LogListing;

struct Namer {
    Store *store;
    Worker *worker;
    const Access *access;
    LogListing known;
    bool was_stumped; /* By a cgroup that may have no target. */
    unsigned seconds_waited;

    Job job;
    bool is_looking;
    LogListing fresh; /* These two are the worker's meanwhile. */
    int error;
};

int namer_name(Namer *namer, Arena *arena, const char *raw_path, CgroupNames *ret) {
    int r = cgroup_names_make(arena, raw_path, ret);
    if (r >= 0)
        r = cgroup_names_complete(arena, &namer->known.logs, ret);
    if (r >= 0 && cgroup_names_await_pod(ret))
        namer->was_stumped = true;
    return MIN(r, 0);
}

static bool is_recent_cgroup(const Target *target, uint64_t now_ns) {
    return target->name->kind == TARGET_KIND_CGROUP && spans_last_end(&target->lives) > now_ns - YOUNG_NS;
}

/* What fails here is tried again after the next look. */
static void complete_target(Namer *namer, Target *target) {
    CLEANUP(arena_done) Arena arena = {0};
    LogListing *known = &namer->known;
    CgroupNames names = target_cgroup_names(target->name);
    if (cgroup_names_complete(&arena, &known->logs, &names) > 0) {
        CLEANUP(target_name_unref) TargetName *name = target_name_of_cgroup(&names);
        if (name)
            store_rename_target(namer->store, target, name);
    }
    names = target_cgroup_names(target->name);
    cgroup_names_share_pod(&known->arena, &names, &known->logs);
}

static void list_logs(void *userdata) {
    Namer *namer = userdata;
    namer->error = pod_logs_read(&namer->fresh.arena, namer->access, &namer->fresh.logs);
}

static void take_logs(void *userdata) {
    Namer *namer = userdata;
    namer->is_looking = false;
    arena_done(namer->error < 0 ? &namer->fresh.arena : &namer->known.arena);
    if (namer->error >= 0)
        namer->known = namer->fresh;
    namer->fresh = (LogListing){0};

    /* Twice, as a container can name the pod that it is in. */
    uint64_t now_ns = os_now_ns();
    for (int pass = 0; pass < 2; pass++)
        TARGETS_EACH(target, &namer->store->targets)
            if (is_recent_cgroup(target, now_ns))
                complete_target(namer, target);
}

void namer_look(Namer *namer) {
    if (namer->is_looking)
        return;
    namer->is_looking = true;
    namer->was_stumped = false;
    namer->seconds_waited = 0;
    worker_submit(namer->worker, &namer->job);
}

void namer_each_second(Namer *namer) {
    uint64_t now_ns = os_now_ns();
    bool is_due = ++namer->seconds_waited >= SECONDS_BETWEEN_LOOKS_FOR_OLD, is_lacking = namer->was_stumped;
    TARGETS_EACH(target, &namer->store->targets) {
        if (!is_recent_cgroup(target, now_ns) || !target_name_label(target->name, "pod")[0])
            continue;
        const CgroupNames names = target_cgroup_names(target->name);
        if (!cgroup_names_await_pod(&names))
            continue;
        is_lacking = true;
        /* A sandbox lacks a container's name for good. */
        bool is_young = target->lives.items[target->lives.count - 1].start_ns > now_ns - YOUNG_NS;
        if (is_young || !names.pod_name[0])
            is_due = true;
    }
    if (is_due && is_lacking)
        namer_look(namer);
}

int namer_new(Store *store, Worker *worker, const Access *access, Namer **ret) {
    Namer *namer = malloc(sizeof(*namer));
    if (!namer)
        return -ENOMEM;
    *namer = (Namer){.store = store, .worker = worker, .access = access, .job = {list_logs, take_logs, namer, NULL}};
    *ret = namer;
    return 0;
}

void namer_free(Namer *namer) {
    if (!namer)
        return;
    arena_done(&namer->known.arena);
    free(namer);
}
