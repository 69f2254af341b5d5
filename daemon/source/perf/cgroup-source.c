#include "daemon/source/perf/cgroup-source.h"

#include <limits.h>

#include "common/base/array.h"
#include "common/base/text.h"
#include "common/linux/os.h"
#include "daemon/cgroup/watcher.h"
#include "daemon/source/perf/cgroup-groups.h"
#include "daemon/source/perf/cgroup-places.h"
#include "daemon/source/series-keys.h"
#include "daemon/store/charging.h"
#include "daemon/store/target-labels.h"

/* The rest of max_overhead is for sweeps. */
#define WALKS_SHARE_OF_OVERHEAD 0.5

typedef struct CountedCgroup {
    uint64_t inode; /* As listed. */
    int fd;         /* Owned. */
    Target *target;
    CgroupGroups groups;
    CgroupGroups prepared;
    uint64_t listed_ns; /* When it was last known to be there. */
} CountedCgroup;

typedef struct CgroupSource {
    Source source;
    CgroupWatcher *watcher;
    const Setup *setup;
    HeldSeries series;
    const Setup *prepared_setup;
    HeldSeries prepared_series;
    CountedCgroup *cgroups; /* By inode, which is nearly by age. */
    size_t count;
    size_t capacity;
    CgroupPlaces places;
} CgroupSource;

#define CGROUPS_EACH(cgroup, own) \
    for (CountedCgroup *cgroup = (own)->cgroups; (cgroup) && (cgroup) < (own)->cgroups + (own)->count; (cgroup)++)

#define EACH_GROUP(group, cgroup) \
    for (CgroupGroup *group = (cgroup)->groups.items; \
         (group) && (group) < (cgroup)->groups.items + (cgroup)->groups.count; (group)++)

static uint64_t last_sign_ns(const CountedCgroup *cgroup) {
    uint64_t sign_ns = cgroup->listed_ns;
    EACH_GROUP(own, cgroup)
        sign_ns = MAX(sign_ns, own->ran_ns);
    return sign_ns;
}

/* Its life ends with its last sign. A dead cgroup reads as idle, while a new one at its path may be at work.
 * An open counter would keep the dead one in the kernel. */
static void cgroup_done(CountedCgroup *cgroup) {
    uint64_t end_ns = last_sign_ns(cgroup);
    cgroup_groups_done(&cgroup->groups);
    if (cgroup->target)
        store_end_target(cgroup->target, end_ns);
    if (cgroup->fd >= 0)
        os_close(cgroup->fd);
}

/* Where the inode is, or would be. */
static size_t position_of(const CgroupSource *own, uint64_t inode) {
    size_t low = 0, high = own->count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (own->cgroups[middle].inode < inode)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

/* cgroup v2 cannot rename, so the inode is enough. */
static CountedCgroup *find_counted(const CgroupSource *own, uint64_t inode) {
    size_t at = position_of(own, inode);
    return at < own->count && own->cgroups[at].inode == inode ? &own->cgroups[at] : NULL;
}

static int begin_target(const SourceContext *context, const char *path, Target **ret) {
    CLEANUP(arena_done) Arena arena = {0};
    CgroupNames names;
    int r = namer_name(context->namer, &arena, path, &names);
    if (r < 0)
        return r;
    CLEANUP(target_name_unref) TargetName *name = target_name_of_cgroup(&names);
    return name ? store_begin_target(context->store, name, os_now_ns(), ret) : -ENOMEM;
}

static int start_counting(CgroupSource *own, const ListedCgroup *listed, CountedCgroup *cgroup) {
    SourceContext *context = own->source.context;
    bool is_root = text_equal(listed->path, "/");
    char directory[PATH_MAX];
    uint64_t opened_inode = 0;
    text_format(directory, sizeof(directory), "%s%s", own->setup->cgroup_root.path, is_root ? "" : listed->path);
    cgroup->fd = os_open_directory(directory, &opened_inode);
    if (cgroup->fd < 0)
        return cgroup->fd;
    if (!is_root && opened_inode != listed->inode)
        return -ENOENT;
    int r = begin_target(context, listed->path, &cgroup->target);
    if (r >= 0)
        r = cgroup_groups_init(&cgroup->groups, &own->setup->per_cgroup, own->series.items, context, cgroup->target,
                               cgroup->fd);
    if (r >= 0)
        store_export_target(context->store, cgroup->target, true, os_now_ns());
    return r;
}

static int add_cgroup(CgroupSource *own, const ListedCgroup *listed) {
    if (own->count == own->capacity) {
        if (!ARRAY_GROW(own->cgroups, own->capacity, 2 * own->capacity + 8))
            return -ENOMEM;
        own->capacity = 2 * own->capacity + 8;
    }
    CountedCgroup cgroup = {.inode = listed->inode, .listed_ns = os_now_ns()};
    int r = start_counting(own, listed, &cgroup);
    if (r < 0) {
        cgroup_done(&cgroup);
        return r;
    }
    size_t at = position_of(own, listed->inode);
    memmove(own->cgroups + at + 1, own->cgroups + at, (own->count - at) * sizeof(cgroup));
    own->cgroups[at] = cgroup;
    own->count++;
    return 0;
}

/* Each gets a last read. */
static void drop_those_without_place(CgroupSource *own) {
    size_t kept = 0;
    CGROUPS_EACH(cgroup, own) {
        const Applicant *applicant = cgroup_places_find(&own->places, cgroup->inode);
        if (applicant)
            cgroup->listed_ns = own->places.listed_ns;
        if (applicant && applicant->place.is_held) {
            own->cgroups[kept++] = *cgroup;
            continue;
        }
        cgroup_groups_sweep(&cgroup->groups, &(Sweep){.now_ns = os_now_ns()});
        cgroup_done(cgroup);
    }
    own->count = kept;
}

static int add_new(CgroupSource *own, const CgroupListing *listing, uint64_t *ret_left_out) {
    *ret_left_out = 0;
    ListedCgroup listed;
    for (size_t offset = 0; cgroup_listing_next(listing, &offset, &listed);) {
        Applicant *applicant = cgroup_places_find(&own->places, listed.inode);
        if (!applicant->is_matched || find_counted(own, listed.inode))
            continue;
        bool may_try =
            (applicant->place.is_held || applicant->is_refused) && own->count < attribution_max_cgroups(own->setup);
        int r = may_try ? add_cgroup(own, &listed) : -ENOSPC;
        /* -EEXIST: a living cgroup, whose odd bytes print the same, has the name. */
        applicant->is_refused = r == -EACCES || r == -EEXIST;
        applicant->place.is_held = r >= 0;
        if (r == -ENOSPC || applicant->is_refused)
            (*ret_left_out)++;
        else if (r < 0 && r != -ENOENT)
            return r;
    }
    return 0;
}

static void on_listing(const CgroupListing *listing, void *userdata) {
    CgroupSource *own = userdata;
    SourceContext *context = own->source.context;
    CgroupStatus *status = &context->status->cgroups;
    if (!own->setup)
        return;
    status->error = listing->error;
    if (status->error >= 0)
        status->error = cgroup_places_assign(&own->places, listing, context->namer,
                                             &own->setup->config.cgroups.patterns, attribution_max_cgroups(own->setup));
    if (status->error < 0)
        return;
    /* Those that went make room first. */
    drop_those_without_place(own);
    size_t stayed = own->count;
    status->error = add_new(own, listing, &status->left_out);
    status->counted = own->count;
    if (own->count > stayed)
        context->wake(context->userdata);
}

static int prepare(Source *source, const Setup *setup) {
    CgroupSource *own = (CgroupSource *)source;
    const Layout *layout = &setup->per_cgroup;
    own->prepared_setup = setup->attribution.mode == ATTRIBUTION_PERF ? setup : NULL;
    if (!own->prepared_setup)
        return 0;
    int r = held_series_take(&own->prepared_series, source->context->store, layout, &setup->machine);
    LIST_EACH(plan, layout->groups)
        if (r >= 0)
            r = store_add_group(source->context->store, plan->name);
    CGROUPS_EACH(cgroup, own)
        if (r >= 0)
            r = cgroup_groups_init(&cgroup->prepared, layout, own->prepared_series.items, source->context,
                                   cgroup->target, cgroup->fd);
    if (r >= 0 && !own->watcher && layout->series.count > 0)
        r = cgroup_watcher_new(source->context->loop, on_listing, own, &own->watcher);
    return MIN(r, 0);
}

/* At once, so that another source can have their targets. */
static void drop_all(CgroupSource *own) {
    CGROUPS_EACH(cgroup, own)
        cgroup_done(cgroup);
    own->count = 0;
    cgroup_places_done(&own->places);
}

static void settle(Source *source, bool commits) {
    CgroupSource *own = (CgroupSource *)source;
    if (commits && own->setup && !own->prepared_setup) {
        drop_all(own);
        source->context->status->cgroups = (CgroupStatus){0};
    }
    CGROUPS_EACH(cgroup, own) {
        cgroup->listed_ns = last_sign_ns(cgroup);
        if (commits)
            cgroup_groups_take_over(&cgroup->prepared, &cgroup->groups);
        cgroup_groups_done(commits ? &cgroup->groups : &cgroup->prepared);
        if (commits)
            cgroup->groups = cgroup->prepared;
        cgroup->prepared = (CgroupGroups){0};
    }
    held_series_done(commits ? &own->series : &own->prepared_series);
    if (!commits)
        return;
    own->setup = own->prepared_setup;
    own->series = own->prepared_series;
    own->prepared_series = (HeldSeries){0};
    cgroup_places_forget_matches(&own->places);
    if (own->watcher && own->series.count > 0)
        cgroup_watcher_aim(own->watcher, own->setup->cgroup_root.path,
                           cgroup_globs_for(&own->setup->config.cgroups.patterns), attribution_max_cgroups(own->setup));
    else if (own->watcher)
        cgroup_watcher_aim(own->watcher, NULL, NULL, 0);
}

static void start(Source *source) {
    const CgroupSource *own = (CgroupSource *)source;
    if (own->watcher)
        cgroup_watcher_wait(own->watcher);
}

static int fit(Source *source) {
    int r = 0;
    CGROUPS_EACH(cgroup, (CgroupSource *)source)
        if (r >= 0)
            r = cgroup_groups_fit(&cgroup->groups);
    return r;
}

static void open_counters(Source *source, Opening *opening) {
    CGROUPS_EACH(cgroup, (CgroupSource *)source)
        EACH_GROUP(own, cgroup)
            group_open(&own->group, opening);
}

static void read_counters(Source *source, Sweep *sweep) {
    CGROUPS_EACH(cgroup, (CgroupSource *)source)
        cgroup_groups_sweep(&cgroup->groups, sweep);
}

static void close_counters(Source *source, Gap reason, bool only_pinned) {
    CGROUPS_EACH(cgroup, (CgroupSource *)source)
        EACH_GROUP(own, cgroup)
            if (!only_pinned || group_pins_counters(&own->group))
                group_close(&own->group, reason);
}

static void each_second(Source *source) {
    const CgroupSource *cgroups = (CgroupSource *)source;
    CGROUPS_EACH(cgroup, cgroups)
        EACH_GROUP(own, cgroup)
            group_start_second(&own->group);
    if (!cgroups->watcher || !cgroups->setup)
        return;
    cgroup_watcher_poll(cgroups->watcher, WALKS_SHARE_OF_OVERHEAD * cgroups->setup->config.max_overhead);
    source->context->status->background_overhead += cgroup_watcher_overhead(cgroups->watcher);
}

static void describe(const Source *source, Status *status) {
    const CgroupSource *cgroups = (const CgroupSource *)source;
    CGROUPS_EACH(cgroup, cgroups)
        EACH_GROUP(own, cgroup)
            group_add_to_census(&own->group, &status_of_group(status, own->group.plan)->counters);
}

static void free_source(Source *source) {
    CgroupSource *own = (CgroupSource *)source;
    cgroup_watcher_free(own->watcher);
    drop_all(own);
    held_series_done(&own->series);
    free(own->cgroups);
    free(own);
}

int cgroup_source_new(SourceContext *context, Source **ret) {
    static const SourceType type = {.prepare = prepare,
                                    .settle = settle,
                                    .start = start,
                                    .fit = fit,
                                    .open = open_counters,
                                    .read = read_counters,
                                    .close = close_counters,
                                    .each_second = each_second,
                                    .describe = describe,
                                    .free = free_source};
    CgroupSource *own = malloc(sizeof(*own));
    if (!own)
        return -ENOMEM;
    *own = (CgroupSource){.source = {&type, context}};
    *ret = (Source *)own;
    return 0;
}
