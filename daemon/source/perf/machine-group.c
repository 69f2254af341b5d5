#include "daemon/source/perf/machine-group.h"

#include "common/base/array.h"
#include "common/base/text.h"

static MachineCounts *counts_of(const Group *group, const Feed *feed) {
    return &((const MachineGroup *)group)->series[feed->series]->machine;
}

static bool is_gauge(const Group *group, const Feed *feed) {
    return group->plan->gauges >> feed->slot & 1;
}

static void mark_gap(Group *group, size_t lane, Gap gap, uint64_t lost_ns) {
    LIST_EACH(feed, group->plan->feeds) {
        MachineCounts *counts = counts_of(group, &feed);
        lane_miss(&counts->lanes[lane], gap);
        counts->gap_seconds += feed.share * (double)lost_ns / NS_PER_SECOND;
        /* A level that is no longer read is no longer true. */
        if (gap != GAP_PENDING && is_gauge(group, &feed))
            counts->lanes[lane].has_total = false;
    }
}

static void add_gauges_and_late_counts(Group *group, size_t lane, const GroupReading *deltas,
                                       const Estimate *estimate) {
    const GroupTimes times = {estimate->covered_ns, estimate->running_ns};
    LIST_EACH(feed, group->plan->feeds) {
        MachineCounts *counts = counts_of(group, &feed);
        double value = (double)(int64_t)deltas->values[feed.slot] * feed.scale;
        if (is_gauge(group, &feed))
            lane_set_gauge(&counts->lanes[lane], value, times.enabled_ns);
        else
            machine_counts_add_late(counts, &group->context->store->timeline, lane, value * estimate->factor, times,
                                    group->counters.items[lane].pending);
    }
}

static void add_counts(const Group *group, size_t lane, const GroupReading *deltas, const Estimate *estimate) {
    LIST_EACH(feed, group->plan->feeds)
        lane_add(&counts_of(group, &feed)->lanes[lane],
                 (double)(int64_t)deltas->values[feed.slot] * (feed.scale * estimate->factor),
                 (float)estimate->covered_ns, (float)estimate->running_ns);
}

static void record(Group *group, size_t lane, const GroupReading *deltas, const Estimate *estimate, UNUSED Span when) {
    MachineGroup *own = (MachineGroup *)group;
    group_times_add(&own->lanes[lane].times, estimate->elapsed_ns, estimate->running_ns);
    if (estimate->verdict == VERDICT_MEASURED) {
        const size_t slots = group->plan->slots.count;
        uint64_t *raw = &own->raw[lane * slots];
        for (size_t slot = 0; slot < slots; slot++)
            raw[slot] += deltas->values[slot];
        own->lanes[lane].has_counted = true;
        if (group->plan->gauges || group->counters.items[lane].pending.enabled_ns > 0)
            add_gauges_and_late_counts(group, lane, deltas, estimate);
        else
            add_counts(group, lane, deltas, estimate);
    }
    if (estimate_gap(estimate) != GAP_NONE)
        mark_gap(group, lane, estimate_gap(estimate), estimate->lost_ns);
}

static void defer(Group *group, size_t lane, UNUSED uint64_t enabled_ns) {
    mark_gap(group, lane, GAP_PENDING, 0);
}

static void abandon(Group *group, size_t lane, Pending pending, Gap gap) {
    LIST_EACH(feed, group->plan->feeds)
        machine_counts_abandon(counts_of(group, &feed), lane, pending, gap);
}

static void miss(Group *group, size_t lane, Gap gap, Span when) {
    bool is_being_opened = gap == GAP_ABSENT && group_lane(group, lane)->wanted;
    uint64_t lost_ns = gap_loses_counts(gap) || is_being_opened ? span_ns(when) : 0;
    mark_gap(group, lane, gap, lost_ns);
    ((MachineGroup *)group)->lanes[lane].times.enabled_ns += lost_ns;
    if (gap == GAP_STARVED)
        group->counters.this_second.enabled_ns += lost_ns;
}

void machine_group_init(MachineGroup *own, const PlannedGroup *plan, SourceContext *context, Series *const *series) {
    static const Recorder recorder = {record, defer, abandon, miss};
    *own = (MachineGroup){.group = {.plan = plan, .context = context, .recorder = &recorder, .cgroup_fd = -1},
                          .series = series};
}

int machine_group_fit(MachineGroup *own) {
    Group *group = &own->group;
    size_t from = group->lane_count, to = store_lanes(group->context->store, group->plan->scope)->count;
    size_t slots = group->plan->slots.count;
    if (slots > 0 && (!ARRAY_GROW(own->lanes, from, to) || !ARRAY_GROW(own->raw, from * slots, to * slots)))
        return -ENOMEM;
    bool can_be_plain = slots > 0 && group->plan->scope == SCOPE_CPU && !group->plan->gauges;
    if (can_be_plain && !own->plain.readings && !(own->plain.readings = calloc(PLAIN_LANES, group_reading_size(slots))))
        return -ENOMEM;
    return group_fit(group);
}

static bool is_same_member(const Member *member, const Member *former) {
    return !member->code->missing && !former->code->missing &&
           text_equal(member->wanted->event.name, former->wanted->event.name) &&
           encoding_equal(&member->code->encoding, &former->code->encoding);
}

static void take_raw_counts(MachineGroup *own, const MachineGroup *old) {
    const PlannedGroup *plan = own->group.plan, *old_plan = old->group.plan;
    LIST_EACH(member, plan->members) {
        LIST_EACH(former, old_plan->members) {
            for (size_t lane = 0; is_same_member(&member, &former) && lane < own->group.lane_count; lane++) {
                uint64_t *raw = &own->raw[lane * plan->slots.count + member.slot];
                *raw = MAX(*raw, old->raw[lane * old_plan->slots.count + former.slot]);
            }
        }
    }
}

void machine_group_take_totals(MachineGroup *own, const MachineGroup *old) {
    Group *group = &own->group;
    if (group->lane_count == 0 || group->lane_count != old->group.lane_count ||
        group->plan->scope != old->group.plan->scope || !text_equal(group->plan->name, old->group.plan->name))
        return;
    for (size_t lane = 0; lane < group->lane_count; lane++) {
        if (!group_has_lane(group, lane) || !group_has_lane(&old->group, lane))
            continue;
        own->lanes[lane] = old->lanes[lane];
        Counter *counter = &group->counters.items[lane];
        const Counter *former = &old->group.counters.items[lane];
        if (counter->phase == PHASE_CLOSED)
            counter->closed_for = (uint8_t)gap_worse((Gap)former->closed_for, GAP_ABSENT);
    }
    take_raw_counts(own, old);
}

void machine_group_done(MachineGroup *own) {
    group_done(&own->group);
    free(own->lanes);
    free(own->raw);
    free(own->plain.readings);
}
