/* The daemon's innermost loops. They use locals, as the compiler must assume that a store to a lane changes the rest.
 */

#include "daemon/source/perf/plain-reads.h"

/* One lane's reading, once its values are deltas. */
typedef struct Scaled {
    const uint64_t *deltas;
    size_t lane;
    double factor;
    float enabled_ns;
    float running_ns;
} Scaled;

/* Turns the values into deltas. Returns no less than the largest, and less than twice as much. */
static inline uint64_t take_plain_deltas(uint64_t *values, uint64_t *last_values, uint64_t *raw, size_t slots) {
    uint64_t bits = 0;
    for (size_t slot = 0; slot < slots; slot++) {
        uint64_t value = values[slot], delta = value - last_values[slot];
        last_values[slot] = value;
        values[slot] = delta;
        raw[slot] += delta;
        bits |= delta;
    }
    return bits;
}

static void put_deltas_back(uint64_t *values, uint64_t *last_values, uint64_t *raw, size_t slots) {
    for (size_t slot = 0; slot < slots; slot++) {
        uint64_t delta = values[slot];
        values[slot] = last_values[slot];
        last_values[slot] -= delta;
        raw[slot] -= delta;
    }
}

/* Returns how many it has scaled. A reading that may be impossible goes the long way. */
static size_t scale_readings(MachineGroup *own, size_t first, const Sweep *sweep, Scaled *scaled) {
    Group *group = &own->group;
    const size_t slots = group->plan->slots.count;
    const double events_per_ns = most_events_per_ns(group->plan->domain->kind);
    const uint64_t resumed_ns = group->context->store->resumed_ns, now_ns = sweep->now_ns;
    const Counters counters = group->counters;
    GroupTimes all = {0};
    size_t count = 0;
    for (uint32_t waiting = own->plain.waiting; waiting != 0; waiting &= waiting - 1) {
        const size_t place = (size_t)__builtin_ctz(waiting), lane = first + place;
        GroupReading *reading = plain_reading(own, place);
        Counter *counter = &counters.items[lane];
        uint64_t *last_values = &counters.last_values[lane * slots], *raw = &own->raw[lane * slots];
        const uint64_t enabled_ns = reading->enabled_ns - counter->scaler.enabled_ns;
        const uint64_t running_ns = reading->running_ns - counter->scaler.running_ns;
        const uint64_t most = take_plain_deltas(reading->values, last_values, raw, slots);
        if (counter->read_ns < resumed_ns || !is_possible_count(most, running_ns, events_per_ns)) {
            put_deltas_back(reading->values, last_values, raw, slots);
            counter_account(group, lane, reading, sweep);
            continue;
        }

        counter->scaler.enabled_ns = reading->enabled_ns;
        counter->scaler.running_ns = reading->running_ns;
        counter->read_ns = MAX(counter->read_ns, now_ns);
        group_times_add(&all, enabled_ns, running_ns);
        group_times_add(&own->lanes[lane].times, enabled_ns, running_ns);
        own->lanes[lane].has_counted = true;
        const double enabled = (double)(int64_t)enabled_ns, running = (double)(int64_t)running_ns;
        scaled[count++] = (Scaled){reading->values, lane, enabled / running, (float)enabled, (float)running};
    }
    group_times_add(&group->counters.this_second, all.enabled_ns, all.running_ns);
    return count;
}

void plain_reads_account(MachineGroup *own, size_t first, const Sweep *sweep) {
    if (own->plain.waiting == 0)
        return;
    Scaled scaled[PLAIN_LANES];
    const Scaled *end = scaled + scale_readings(own, first, sweep, scaled);
    own->plain.waiting = 0;
    LIST_EACH(feed, own->group.plan->feeds) {
        LaneCount *lanes = own->series[feed.series]->machine.lanes;
        for (const Scaled *each = scaled; each < end; each++)
            lane_add(&lanes[each->lane], (double)(int64_t)each->deltas[feed.slot] * (feed.scale * each->factor),
                     each->enabled_ns, each->running_ns);
    }
}
