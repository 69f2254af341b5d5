#include "daemon/source/perf/machine-source.h"

#include "common/base/text.h"

#define EACH_GROUP(group, meter) \
    for (Group *group = (meter)->groups; (group) < (meter)->groups + (meter)->layout->groups.count; (group)++)

static const Retention NO_HISTORY = {.rows = {1, 1, 1}};

static size_t lane_count(const PlannedSeries *series, const Sites *sites) {
    return series->wanted->scope == SCOPE_CGROUP ? 1 : sites_for(sites, series->wanted->scope)->count;
}

/* Tracks go first: a group must never have a site that its tracks have no lane for. */
int meter_fit(Meter *meter, const Sweep *sweep) {
    const Retention *retention = meter->history_dropped ? &NO_HISTORY : sweep->retention;
    int r = 0;
    LIST_EACH(series, meter->layout->series)
        if (r >= 0 && meter_track(meter, series))
            r = track_resize(meter_track(meter, series), lane_count(series, sweep->sites), retention);
    EACH_GROUP(group, meter)
        if (r >= 0)
            r = group_fit(group, sweep->sites);
    return r;
}

void meter_drop_history(Meter *meter) {
    meter->history_dropped = true;
    LIST_EACH(series, meter->layout->series)
        track_resize(meter_track(meter, series), 1, &NO_HISTORY);
}

static const PlannedSeries *find_series(const Meter *meter, const WantedEvent *wanted, const char *metric) {
    LIST_EACH(series, meter->layout->series)
        if (text_equal(series->wanted->event.name, wanted->event.name) &&
            (series->metric && metric ? text_equal(series->metric, metric) : series->metric == metric) &&
            event_same_meaning(&series->wanted->event, &wanted->event))
            return series;
    return NULL;
}

static int add_track(Meter *meter, const PlannedSeries *series, const Meter *predecessor, const Sweep *sweep) {
    if (predecessor && find_series(predecessor, series->wanted, series->metric))
        return 0;
    Track **track = &meter->tracks[series->index];
    int r = track_new(sweep->timeline, meter->layout->for_cgroups, sweep->now_ns, track);
    if (r >= 0)
        r = track_resize(*track, lane_count(series, sweep->sites), sweep->retention);
    /* A metric that has moved to another group keeps its past. */
    const PlannedSeries *own = predecessor ? find_series(predecessor, series->wanted, NULL) : NULL;
    return r >= 0 && own ? track_copy_history(*track, meter_track(predecessor, own)) : r;
}

static int fill(Meter *meter, Meter *predecessor, const Sweep *sweep) {
    const Layout *layout = meter->layout;
    int r = predecessor ? meter_fit(predecessor, sweep) : 0;
    for (size_t i = 0; r >= 0 && i < layout->series.count; i++)
        r = add_track(meter, layout->series.items[i], predecessor, sweep);
    return r < 0 ? r : meter_fit(meter, sweep);
}

int meter_new(const Layout *layout, int cgroup_fd, Meter *predecessor, const Sweep *sweep, Meter **ret) {
    CLEANUP(free) Track **tracks = calloc(layout->series.count + 1, sizeof(Track *));
    CLEANUP(free) Group *groups = calloc(layout->groups.count + 1, sizeof(*groups));
    Meter *meter = tracks && groups ? malloc(sizeof(*meter)) : NULL;
    if (!meter)
        return -ENOMEM;
    for (size_t i = 0; i < layout->groups.count; i++)
        groups[i] = (Group){.plan = layout->groups.items[i], .tracks = tracks};
    *meter = (Meter){layout, cgroup_fd, TAKE(tracks), TAKE(groups), predecessor && predecessor->history_dropped};
    int r = fill(meter, predecessor, sweep);
    if (r < 0)
        meter_free(meter, sweep);
    else
        *ret = meter;
    return r;
}

static bool same_place(const Group *a, const Group *b) {
    return a->site_count > 0 && a->site_count == b->site_count && a->plan->scope == b->plan->scope &&
           text_equal(a->plan->domain->pmu, b->plan->domain->pmu);
}

static bool counts_the_same(const Group *a, const Group *b) {
    const PlannedGroup *ours = a->plan, *theirs = b->plan;
    return same_place(a, b) && ours->pinned == theirs->pinned && ours->exclusive == theirs->exclusive &&
           ours->gauges == theirs->gauges && ours->slots.count == theirs->slots.count &&
           memcmp(ours->slots.items, theirs->slots.items, ours->slots.count * sizeof(Encoding)) == 0;
}

static bool is_all_closed(const Group *group) {
    for (size_t site = 0; site < group->site_count; site++)
        if (group->bank.counters[site].phase != PHASE_CLOSED)
            return false;
    return true;
}

static void take_bank(Group *group, Meter *predecessor) {
    EACH_GROUP(old, predecessor) {
        if (counts_the_same(group, old) && !is_all_closed(old)) {
            Bank unused = group->bank;
            group->bank = old->bank;
            old->bank = unused;
            return;
        }
    }
}

static void copy_totals(Group *group, const Group *old) {
    for (size_t site = 0; site < group->site_count; site++) {
        if (!group->bank.counters[site].belongs || !old->bank.counters[site].belongs)
            continue;
        group->times[site] = old->times[site];
        group->has_counted[site] = old->has_counted[site];
        if (group->bank.counters[site].phase == PHASE_CLOSED)
            group->bank.counters[site].read_ns = old->bank.counters[site].read_ns;
    }
    LIST_EACH(member, group->plan->members) {
        LIST_EACH(former, old->plan->members) {
            if (member.code->missing || former.code->missing ||
                !text_equal(member.wanted->event.name, former.wanted->event.name) ||
                !encoding_equal(&member.code->encoding, &former.code->encoding))
                continue;
            for (size_t site = 0; site < group->site_count; site++) {
                uint64_t *raw = &group->raw[site * group->plan->slots.count + member.slot];
                *raw = MAX(*raw, old->raw[site * old->plan->slots.count + former.slot]);
            }
        }
    }
}

void meter_take_over(Meter *meter, Meter *predecessor, const Sweep *sweep) {
    EACH_GROUP(group, meter)
        take_bank(group, predecessor);
    meter_close(predecessor, GAP_ABSENT, false, sweep);
    EACH_GROUP(group, meter)
        EACH_GROUP(old, predecessor)
            if (group->site_count > 0 && group->site_count == old->site_count &&
                group->plan->scope == old->plan->scope && text_equal(group->plan->name, old->plan->name))
                copy_totals(group, old);
    LIST_EACH(series, meter->layout->series) {
        const PlannedSeries *former = find_series(predecessor, series->wanted, series->metric);
        if (former)
            meter->tracks[series->index] = TAKE(predecessor->tracks[former->index]);
    }
}

void meter_free(Meter *meter, const Sweep *sweep) {
    if (!meter)
        return;
    meter_close(meter, GAP_ABSENT, false, sweep);
    for (size_t i = 0; i < meter->layout->series.count; i++)
        track_free(meter->tracks[i]);
    EACH_GROUP(group, meter)
        group_done(group);
    free(meter->tracks);
    free(meter->groups);
    free(meter);
}

void meter_open(Meter *meter, Sweep *sweep) {
    EACH_GROUP(group, meter)
        for (size_t site = 0; site < group->site_count; site++)
            if (group->bank.counters[site].belongs)
                counter_open(group, site, meter->cgroup_fd, sweep);
}

/* CPU by CPU: waking an idle CPU costs many times more than reading it again while it is awake. */
void meter_sweep(Meter *meter, Sweep *sweep) {
    size_t sites = MAX(sweep->sites->cpus.count, sweep->sites->domains.count);
    for (size_t site = 0; site < sites; site++)
        EACH_GROUP(group, meter)
            if (site < group->site_count && group->bank.counters[site].belongs)
                counter_sweep(group, site, sweep);
    EACH_GROUP(group, meter)
        for (size_t site = 0; sweep->saw_hotplug && site < group->site_count; site++)
            counter_follow_hotplug(group, site, sweep);
}

void meter_close(Meter *meter, Gap reason, bool only_pinned, const Sweep *sweep) {
    EACH_GROUP(group, meter)
        for (size_t site = 0; site < group->site_count && (group->plan->pinned || !only_pinned); site++)
            counter_close(group, site, reason, sweep);
}
