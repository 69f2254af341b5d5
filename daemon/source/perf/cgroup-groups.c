#include "daemon/source/perf/cgroup-groups.h"

#include <assert.h>

#include "common/base/array.h"
#include "daemon/source/perf/counter.h"
#include "daemon/store/charging.h"

static void mark_gap(const Group *group, Gap gap, uint64_t cpu_time_ns, uint64_t lost_ns) {
    const CgroupGroup *own = (const CgroupGroup *)group;
    LIST_EACH(feed, group->plan->feeds) {
        const Series *series = own->series[feed.series];
        target_miss(group->context->store, own->target, series, gap, cpu_time_ns);
        own->target->counts[series->target_slot].gap_seconds += feed.share * (double)lost_ns / NS_PER_SECOND;
    }
}

static void record(Group *group, size_t lane, const GroupReading *deltas, const Estimate *estimate, Span when) {
    CgroupGroup *own = (CgroupGroup *)group;
    const Counter *counter = &group->counters.items[lane];
    if (estimate->elapsed_ns > 0)
        own->ran_ns = when.end_ns;
    group_times_add(&own->target->times[own->time_slot], estimate->elapsed_ns, estimate->running_ns);
    target_ran_on(own->target, lane, estimate->elapsed_ns, span_ns(when));

    bool is_measured = estimate->verdict == VERDICT_MEASURED;
    Work work = {.when = when};
    if (is_measured) {
        work.times = (GroupTimes){estimate->covered_ns, estimate->running_ns};
        work.pending = counter->pending;
    }
    /* A read that found no count still says that the counter was open. */
    LIST_EACH(feed, group->plan->feeds) {
        if (is_measured)
            work.count = (double)(int64_t)deltas->values[feed.slot] * feed.scale * estimate->factor;
        target_add(group->context->store, own->target, own->series[feed.series], &work);
    }
    if (estimate_gap(estimate) != GAP_NONE) {
        uint64_t in_this_row_ns = estimate->lost_ns - MIN(counter->pending.enabled_ns, estimate->lost_ns);
        mark_gap(group, estimate_gap(estimate), in_this_row_ns, estimate->lost_ns);
    }
}

static void defer(Group *group, UNUSED size_t lane, uint64_t enabled_ns) {
    mark_gap(group, GAP_PENDING, enabled_ns, 0);
}

static void abandon(Group *group, UNUSED size_t lane, Pending pending, Gap gap) {
    const CgroupGroup *own = (const CgroupGroup *)group;
    LIST_EACH(feed, group->plan->feeds)
        target_abandon(group->context->store, own->target, own->series[feed.series], pending, gap);
}

/* With no counter, the cgroup's own CPU time is not known. It is taken to be all of the time. */
static void miss(Group *group, size_t index, Gap gap, Span when) {
    const Lane *lane = group_lane(group, index);
    const Status *status = group->context->status;
    /* The cgroup does nothing on an offline CPU, and the store knows of a pause. */
    if (!lane->wanted || !lane->online || status->paused)
        return;
    /* The CPU has just gone or come back, and for how long the cgroup ran on it unseen is not known. */
    if (gap == GAP_OFFLINE)
        mark_gap(group, GAP_FAILED, status->interval_ns, 0);
    /* It is being opened, and its first read will tell from when on it was seen. */
    else if (gap == GAP_ABSENT || gap == GAP_PAUSED)
        mark_gap(group, gap, 0, span_ns(when));
    else
        mark_gap(group, gap, span_ns(when), span_ns(when));
}

int cgroup_groups_init(CgroupGroups *groups, const Layout *layout, Series *const *series, SourceContext *context,
                       Target *target, int cgroup_fd) {
    static const Recorder recorder = {record, defer, abandon, miss};
    if (!ARRAY_GROW(groups->items, 0, layout->groups.count))
        return -ENOMEM;
    LIST_EACH(plan, layout->groups) {
        int slot = store_group_slot(context->store, plan->name);
        assert(slot >= 0);
        groups->items[groups->count++] =
            (CgroupGroup){.group = {.plan = plan, .context = context, .recorder = &recorder, .cgroup_fd = cgroup_fd},
                          .series = series,
                          .target = target,
                          .time_slot = (size_t)slot};
    }
    return cgroup_groups_fit(groups);
}

int cgroup_groups_fit(const CgroupGroups *groups) {
    int r = 0;
    for (size_t i = 0; r >= 0 && i < groups->count; i++)
        r = group_fit(&groups->items[i].group);
    return r;
}

void cgroup_groups_sweep(const CgroupGroups *groups, Sweep *sweep) {
    size_t lanes = groups->count > 0 ? groups->items[0].group.context->store->cpus.count : 0;
    for (size_t lane = 0; lane < lanes; lane++)
        for (size_t i = 0; i < groups->count; i++)
            if (group_has_lane(&groups->items[i].group, lane))
                counter_sweep(&groups->items[i].group, lane, sweep);
    for (size_t i = 0; sweep->saw_hotplug && i < groups->count; i++)
        group_follow_hotplug(&groups->items[i].group, sweep);
}

void cgroup_groups_take_over(const CgroupGroups *groups, const CgroupGroups *old) {
    for (size_t i = 0; i < groups->count; i++)
        for (size_t k = 0; k < old->count; k++)
            if (group_take_counters(&groups->items[i].group, &old->items[k].group))
                break;
}

void cgroup_groups_done(CgroupGroups *groups) {
    for (size_t i = 0; i < groups->count; i++)
        group_done(&groups->items[i].group);
    free(groups->items);
    *groups = (CgroupGroups){0};
}
