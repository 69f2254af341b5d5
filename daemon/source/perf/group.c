#include "daemon/source/perf/group.h"

#include "common/base/array.h"
#include "common/base/text.h"
#include "common/linux/os.h"
#include "daemon/source/perf/counter.h"

/* Time enough for every group to have had a turn. */
#define FIRST_TURN_NS (300 * NS_PER_MS)

int group_fit(Group *group) {
    Counters *counters = &group->counters;
    size_t from = group->lane_count, to = store_lanes(group->context->store, group->plan->scope)->count;
    size_t slots = group->plan->slots.count;
    if (slots == 0)
        return 0;
    if (!ARRAY_GROW(counters->items, from, to) || !ARRAY_GROW(counters->fds, from * slots, to * slots) ||
        !ARRAY_GROW(counters->last_values, from * slots, to * slots))
        return -ENOMEM;
    uint64_t now_ns = os_now_ns();
    for (size_t lane = from; lane < to; lane++)
        counters->items[lane] = (Counter){.read_ns = now_ns,
                                          .belongs = lane_is_in(group_lane(group, lane), group->plan->domain),
                                          .closed_for = GAP_ABSENT};
    group->lane_count = to;
    return 0;
}

void group_done(Group *group) {
    group_close(group, GAP_ABSENT);
    free(group->counters.items);
    free(group->counters.fds);
    free(group->counters.last_values);
    *group = (Group){0};
}

void group_open(Group *group, Opening *opening) {
    if (group->context->keeps_pinned_closed && group_pins_counters(group))
        return;
    for (size_t lane = 0; lane < group->lane_count; lane++)
        if (group_has_lane(group, lane))
            counter_open(group, lane, opening);
}

void group_close(Group *group, Gap reason) {
    for (size_t lane = 0; lane < group->lane_count; lane++)
        counter_close(group, lane, reason);
}

void group_follow_hotplug(Group *group, const Sweep *sweep) {
    for (size_t lane = 0; lane < group->lane_count; lane++)
        counter_follow_hotplug(group, lane, sweep);
}

static bool counts_the_same(const Group *a, const Group *b) {
    const PlannedGroup *ours = a->plan, *theirs = b->plan;
    bool same_lanes = a->lane_count > 0 && a->lane_count == b->lane_count && ours->scope == theirs->scope &&
                      text_equal(ours->domain->pmu, theirs->domain->pmu);
    return same_lanes && ours->pinned == theirs->pinned && ours->exclusive == theirs->exclusive &&
           ours->gauges == theirs->gauges && ours->slots.count == theirs->slots.count &&
           memcmp(ours->slots.items, theirs->slots.items, ours->slots.count * sizeof(Encoding)) == 0;
}

static bool is_all_closed(const Group *group) {
    for (size_t lane = 0; lane < group->lane_count; lane++)
        if (group->counters.items[lane].phase != PHASE_CLOSED)
            return false;
    return true;
}

bool group_take_counters(Group *group, Group *old) {
    if (!counts_the_same(group, old) || is_all_closed(old))
        return false;
    Counters unused = group->counters;
    group->counters = old->counters;
    old->counters = unused;
    return true;
}

/* With an interval of over a second, the machine's last second is the last that had a read. */
void group_start_second(Group *group) {
    Counters *counters = &group->counters;
    if (counters->this_second.enabled_ns > 0 || group_counts_cgroup(group))
        counters->last_second = counters->this_second;
    counters->this_second = (GroupTimes){0};
}

static bool is_starved(const Counter *counter) {
    const Scaler *scaler = &counter->scaler;
    return counter->phase == PHASE_RESTING || counter->phase == PHASE_EVICTED || scaler->starved ||
           (scaler->running_ns == 0 && scaler->carried_ns > FIRST_TURN_NS);
}

void group_add_to_census(const Group *group, CounterCensus *census) {
    const Counters *counters = &group->counters;
    group_times_add(&census->recent, counters->this_second.enabled_ns, counters->this_second.running_ns);
    group_times_add(&census->recent, counters->last_second.enabled_ns, counters->last_second.running_ns);
    for (size_t index = 0; index < group->lane_count; index++) {
        const Counter *counter = &counters->items[index];
        const Lane *lane = group_lane(group, index);
        if (!counter->belongs || !lane->wanted || !lane->online)
            continue;
        census->wanted++;
        if (is_starved(counter))
            census->starved++;
        else if (counter->phase == PHASE_COUNTING)
            census->counting++;
        else if (counter->error)
            census->error = counter->error;
    }
}
