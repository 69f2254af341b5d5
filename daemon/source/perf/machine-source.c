#include "daemon/source/perf/machine-source.h"

#include "common/base/array.h"
#include "daemon/source/perf/plain-reads.h"
#include "daemon/source/series-keys.h"

/* One layout at work. Zero is an empty one. */
typedef struct MachineGroups {
    HeldSeries series;
    MachineGroup *items; /* In the layout's order. */
    size_t count;
} MachineGroups;

typedef struct MachineSource {
    Source source;
    MachineGroups current;
    MachineGroups prepared;
} MachineSource;

#define EACH_GROUP(own, groups) \
    for (MachineGroup *own = (groups)->items; (own) && (own) < (groups)->items + (groups)->count; (own)++)

static MachineGroups *current_of(const Source *source) {
    return &((MachineSource *)source)->current;
}

static void groups_done(MachineGroups *groups) {
    EACH_GROUP(own, groups)
        machine_group_done(own);
    free(groups->items);
    held_series_done(&groups->series);
    *groups = (MachineGroups){0};
}

static int prepare(Source *source, const Setup *setup) {
    MachineGroups *groups = &((MachineSource *)source)->prepared;
    const Layout *layout = &setup->whole_machine;
    int r = held_series_take(&groups->series, source->context->store, layout, &setup->machine);
    if (r < 0)
        return r;
    if (!ARRAY_GROW(groups->items, 0, layout->groups.count))
        return -ENOMEM;
    LIST_EACH(plan, layout->groups)
        machine_group_init(&groups->items[groups->count++], plan, source->context, groups->series.items);
    return 0;
}

static int fit(Source *source) {
    MachineSource *machine = (MachineSource *)source;
    int r = 0;
    EACH_GROUP(own, &machine->current)
        if (r >= 0)
            r = machine_group_fit(own);
    EACH_GROUP(own, &machine->prepared)
        if (r >= 0)
            r = machine_group_fit(own);
    return r;
}

static void take_over(const MachineGroups *groups, const MachineGroups *old_groups) {
    EACH_GROUP(own, groups)
        EACH_GROUP(old, old_groups)
            if (group_take_counters(&own->group, &old->group))
                break;
    EACH_GROUP(own, groups)
        EACH_GROUP(old, old_groups)
            machine_group_take_totals(own, old);
}

static void settle(Source *source, bool commits) {
    MachineSource *machine = (MachineSource *)source;
    if (!commits) {
        groups_done(&machine->prepared);
        return;
    }
    take_over(&machine->prepared, &machine->current);
    groups_done(&machine->current);
    machine->current = machine->prepared;
    machine->prepared = (MachineGroups){0};
}

static void open_counters(Source *source, Opening *opening) {
    EACH_GROUP(own, current_of(source))
        group_open(&own->group, opening);
}

/* CPU by CPU: waking an idle CPU costs many times more than reading it again while it is awake. */
static void read_counters(Source *source, Sweep *sweep) {
    const MachineGroups *groups = current_of(source);
    const Store *store = source->context->store;
    const LaneReader *reader = &source->context->lane_reader;
    /* What comes before a pause, a reload or a client's exact totals is left to read(), which has the kernel's times.
     */
    const bool uses_reader = reader->interrupt && sweep->ends_row && sweep->suspended_ns == 0;
    sweep->lane_reader = uses_reader ? reader : NULL;
    for (size_t first = 0, lanes = MAX(store->cpus.count, store->uncore.count); first < lanes; first += PLAIN_LANES) {
        for (size_t lane = first; lane < MIN(first + PLAIN_LANES, lanes); lane++) {
            if (uses_reader)
                reader->interrupt(reader->userdata, lane);
            EACH_GROUP(own, groups)
                if (group_has_lane(&own->group, lane))
                    plain_reads_sweep(own, lane, sweep);
        }
        EACH_GROUP(own, groups)
            plain_reads_account(own, first, sweep);
    }
    sweep->lane_reader = NULL;
    if (sweep->saw_hotplug)
        EACH_GROUP(own, groups)
            group_follow_hotplug(&own->group, sweep);
}

static void close_counters(Source *source, Gap reason, bool only_pinned) {
    EACH_GROUP(own, current_of(source))
        if (!only_pinned || group_pins_counters(&own->group))
            group_close(&own->group, reason);
}

static void each_second(Source *source) {
    EACH_GROUP(own, current_of(source))
        group_start_second(&own->group);
}

static void describe(const Source *source, Status *status) {
    EACH_GROUP(own, current_of(source)) {
        GroupStatus *described = status_of_group(status, own->group.plan);
        *described = (GroupStatus){.lanes = own->lanes, .raw = own->raw, .lane_count = own->group.lane_count};
        group_add_to_census(&own->group, &described->counters);
    }
}

MachineCounter machine_source_counter(const Source *source, const PlannedGroup *plan, size_t lane) {
    const MachineGroup *own = &current_of(source)->items[plan->index];
    if (!group_has_lane(&own->group, lane))
        return (MachineCounter){.gap = GAP_FAILED};
    const Counter *counter = &own->group.counters.items[lane];
    MachineCounter found = {.times = own->lanes[lane].times};
    if (counter->phase == PHASE_CLOSED) {
        found.gap = counter->error ? GAP_FAILED : (Gap)counter->closed_for;
        return found;
    }
    found.fds = &own->group.counters.fds[lane * plan->slots.count];
    if (counter->phase != PHASE_COUNTING || counter->scaler.starved)
        found.gap = GAP_STARVED;
    return found;
}

static void free_source(Source *source) {
    groups_done(current_of(source));
    free(source);
}

int machine_source_new(SourceContext *context, Source **ret) {
    static const SourceType type = {.prepare = prepare,
                                    .settle = settle,
                                    .fit = fit,
                                    .open = open_counters,
                                    .read = read_counters,
                                    .close = close_counters,
                                    .each_second = each_second,
                                    .describe = describe,
                                    .free = free_source};
    MachineSource *machine = malloc(sizeof(*machine));
    if (!machine)
        return -ENOMEM;
    *machine = (MachineSource){.source = {&type, context}};
    *ret = (Source *)machine;
    return 0;
}
