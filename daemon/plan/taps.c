/* Chooses the machine's counters that the BPF program reads, and mirrors their events and metrics for cgroups. */

#include <linux/perf_event.h>

#include "common/base/text.h"
#include "daemon/plan/setup.h"

typedef struct Tapping {
    Setup *setup;
    Arena *arena;
    const Layout *machine;
    Layout mirror;
    uint64_t *tapped;         /* By group, a bit for each counter. */
    PlannedSeries **mirrored; /* By the machine's series. NULL for one that is left out. */
    size_t spare_slot;        /* The first that no CPU needs. */
} Tapping;

/* Only such a group can be off the PMU while a task runs. A rival can cause that at any time. */
static bool needs_clock(const PlannedGroup *group) {
    return group->has_hardware;
}

static bool can_be_attributed(const PlannedSeries *series) {
    const WantedEvent *wanted = series->wanted;
    LIST_EACH(group, series->sources)
        if (group->slots.count == GROUP_MAX_EVENTS)
            return false;
    return wanted->scope == SCOPE_CPU && !wanted->event.snapshot && !event_is_top_down(&wanted->event);
}

static size_t slots_of(const Tapping *tapping, const PlannedGroup *group) {
    size_t counters = (size_t)__builtin_popcountll(tapping->tapped[group->index]);
    return counters > 0 && needs_clock(group) ? counters + 1 : counters;
}

/* Groups of different core types share slots, and come after those that every CPU has. */
static size_t first_slot_of(const Tapping *tapping, const PlannedGroup *group) {
    size_t first = 0;
    LIST_EACH(other, tapping->machine->groups) {
        bool is_before = other->domain->core_type == group->domain->core_type
                             ? other->index < group->index
                             : other->domain->core_type == ANY_CORE_TYPE;
        if (is_before)
            first += slots_of(tapping, other);
    }
    return first;
}

static size_t slots_needed(const Tapping *tapping) {
    size_t needed = 0;
    LIST_EACH(group, tapping->machine->groups)
        needed = MAX(needed, first_slot_of(tapping, group) + slots_of(tapping, group));
    return needed;
}

static void mark_counters(const Tapping *tapping, const PlannedSeries *series) {
    LIST_EACH(group, series->sources)
        tapping->tapped[group->index] |= UINT64_C(1) << planned_group_member(group, series->wanted)->slot;
}

static void mark_mirrored_counters(const Tapping *tapping) {
    memset(tapping->tapped, 0, tapping->machine->groups.count * sizeof(*tapping->tapped));
    LIST_EACH(series, tapping->machine->series)
        if (tapping->mirrored[series->index])
            mark_counters(tapping, series);
}

/* Each of these returns false when memory runs out. */

static bool mirror_series(Tapping *tapping, const PlannedSeries *series) {
    if (!series || tapping->mirrored[series->index] || !can_be_attributed(series) ||
        tapping->mirror.series.count == MAX_ATTRIBUTED_SERIES)
        return true;
    mark_counters(tapping, series);
    if (slots_needed(tapping) > BPF_MAX_SLOTS) {
        mark_mirrored_counters(tapping);
        return true;
    }
    PlannedSeries *copy = ARENA_NEW(tapping->arena, PlannedSeries);
    if (!copy)
        return false;
    *copy = *series;
    copy->index = tapping->mirror.series.count;
    tapping->mirrored[series->index] = copy;
    return LIST_APPEND(tapping->arena, tapping->mirror.series, copy);
}

/* What [cgroups] names comes first, in case the slots run out. */
static bool choose_series(Tapping *tapping) {
    bool complete = true;
    LIST_EACH(wanted, tapping->setup->exported.events) {
        const WantedEvent *twin = layout_event(tapping->machine, wanted->event.name);
        complete &= !twin || mirror_series(tapping, twin->series);
    }
    LIST_EACH(series, tapping->machine->series)
        if (!series->metric || (series->wanted->series && tapping->mirrored[series->wanted->series->index]))
            complete &= mirror_series(tapping, series);
    return complete;
}

/* An event that this machine lacks is listed too, so that asking for it gives the reason. */
static bool mirror_event(Tapping *tapping, const WantedEvent *wanted) {
    PlannedSeries *own = wanted->series ? tapping->mirrored[wanted->series->index] : NULL;
    if (wanted->scope != SCOPE_CPU || (wanted->series && !own))
        return true;
    WantedEvent *copy = ARENA_NEW(tapping->arena, WantedEvent);
    if (!copy)
        return false;
    *copy = *wanted;
    copy->scope = SCOPE_CGROUP;
    copy->series = own;
    LIST_EACH(series, tapping->mirror.series)
        if (series->wanted == wanted)
            series->wanted = copy;
    return LIST_APPEND(tapping->arena, tapping->mirror.events, copy);
}

static bool mirror_metric(Tapping *tapping, const PlannedMetric *metric) {
    PlannedMetric *copy = ARENA_NEW(tapping->arena, PlannedMetric);
    if (!copy)
        return false;
    *copy = *metric;
    copy->scope = SCOPE_CGROUP;
    copy->inputs = (WantedEvents){0};
    for (size_t i = 0; i < metric->inputs.count; i++) {
        WantedEvent *input = layout_event(&tapping->mirror, metric->inputs.items[i]->event.name);
        copy->series[i] = metric->unavailable ? NULL : tapping->mirrored[metric->series[i]->index];
        if (!input || (!metric->unavailable && !copy->series[i]))
            return true;
        if (!LIST_APPEND(tapping->arena, copy->inputs, input))
            return false;
    }
    return LIST_APPEND(tapping->arena, tapping->mirror.metrics, copy);
}

/* It takes no hardware counter. */
static bool add_clock(Arena *arena, PlannedGroup *group) {
    const Encoding clock = {.type = PERF_TYPE_SOFTWARE, .config = {PERF_COUNT_SW_CPU_CLOCK}};
    return LIST_APPEND(arena, group->slots, clock);
}

static bool add_charged_clock(Arena *arena, PlannedGroup *group, Tap *tap) {
    tap->has_clock = true;
    tap->clock_slot = tap->first_slot;
    return add_clock(arena, group) && LIST_APPEND(arena, tap->members, planned_group_clock(group));
}

/* A group that the program reads whole needs no read() of its own, if it has a clock or there is a slot for one. */
static bool add_readout(Tapping *tapping, PlannedGroup *group, Tap *tap) {
    if (tap->members.count < group->slots.count || (!tap->has_clock && tapping->spare_slot == BPF_MAX_SLOTS))
        return true;
    if (!tap->has_clock)
        tap->clock_slot = tapping->spare_slot++;
    tap->readout_slots = ((UINT32_C(1) << tap->members.count) - 1) << tap->first_slot | UINT32_C(1) << tap->clock_slot;
    return tap->has_clock || add_clock(tapping->arena, group);
}

static bool add_counter(const Tapping *tapping, Tap *tap, size_t member) {
    LIST_EACH(feed, tap->group->feeds) {
        const PlannedSeries *series = tapping->mirrored[feed.series];
        if (feed.slot != member || !series)
            continue;
        feed.slot = tap->first_slot + tap->members.count;
        feed.series = series->index;
        if (!LIST_APPEND(tapping->arena, tap->feeds, feed))
            return false;
    }
    return LIST_APPEND(tapping->arena, tap->members, member);
}

/* A group of [cgroups] is not opened, and has the times of the one that counts its first event. */
static bool times_group(const Tapping *tapping, const Tap *tap, const PlannedGroup *exported) {
    int core_type = tap->group->domain->core_type;
    if (exported->domain->core_type != ANY_CORE_TYPE && exported->domain->core_type != core_type)
        return false;
    LIST_EACH(member, exported->members) {
        const WantedEvent *twin = layout_event(&tapping->mirror, member.wanted->event.name);
        if (member.code->missing || !twin || !twin->series)
            continue;
        LIST_EACH(feed, tap->feeds)
            if (feed.series == twin->series->index)
                return true;
        break;
    }
    return false;
}

static bool add_tap(Tapping *tapping, PlannedGroup *group) {
    Tap *tap = ARENA_NEW(tapping->arena, Tap);
    if (!tap || !LIST_APPEND(tapping->arena, tapping->setup->attribution.taps, tap))
        return false;
    *tap = (Tap){.group = group, .first_slot = first_slot_of(tapping, group)};
    bool complete = !needs_clock(group) || add_charged_clock(tapping->arena, group, tap);
    for (size_t member = 0; complete && member < group->slots.count; member++)
        if (tapping->tapped[group->index] >> member & 1)
            complete = add_counter(tapping, tap, member);
    LIST_EACH(exported, tapping->setup->exported.groups)
        if (complete && times_group(tapping, tap, exported))
            complete = LIST_APPEND(tapping->arena, tap->timed, exported->name);
    return complete && add_readout(tapping, group, tap);
}

int attribution_tap(Setup *setup, Error *error) {
    const Layout *machine = &setup->whole_machine;
    Tapping tapping = {.setup = setup,
                       .arena = &setup->arena,
                       .machine = machine,
                       .mirror.for_cgroups = true,
                       .tapped = arena_alloc(&setup->arena, machine->groups.count + 1, sizeof(uint64_t)),
                       .mirrored = arena_alloc(&setup->arena, machine->series.count + 1, sizeof(PlannedSeries *))};
    bool complete = tapping.tapped && tapping.mirrored && choose_series(&tapping);
    if (complete)
        tapping.spare_slot = slots_needed(&tapping);
    LIST_EACH(wanted, machine->events)
        complete = complete && mirror_event(&tapping, wanted);
    LIST_EACH(metric, machine->metrics)
        if (complete && metric->scope == SCOPE_CPU)
            complete = mirror_metric(&tapping, metric);
    LIST_EACH(group, machine->groups)
        if (complete && slots_of(&tapping, group) > 0)
            complete = add_tap(&tapping, group);
    if (!complete)
        return error_no_memory(error);
    setup->per_cgroup = tapping.mirror;
    return 0;
}
