#include "daemon/status/false-counters.h"

#include <linux/perf_event.h>
#include <math.h>

/* A zero proves something after this much work, of which the daemon's own reading takes page walks and misses too. */
#define ENOUGH_INSTRUCTIONS 1e8
#define ENOUGH_SECONDS 1
/* Where the instructions are not counted, or read 0 themselves. */
#define ENOUGH_SECONDS_ALONE 5
#define ENOUGH_SLOTS 1e8
/* No true share comes this near to all slots over a whole machine. */
#define ALL_SLOTS 0.999

/* A group's uncorrected counts, over all its CPUs. */
typedef struct RawSums {
    double counts[GROUP_MAX_EVENTS];
    double seconds; /* On the counters. */
    size_t cpus;
} RawSums;

static RawSums sum_group(const Status *status, const PlannedGroup *plan) {
    const GroupStatus *group = status_of_group(status, plan);
    RawSums sums = {0};
    for (size_t lane = 0; lane < group->lane_count; lane++) {
        if (!group->lanes[lane].has_counted)
            continue;
        sums.cpus++;
        sums.seconds += (double)group->lanes[lane].times.running_ns / NS_PER_SECOND;
        for (size_t slot = 0; slot < plan->slots.count; slot++)
            sums.counts[slot] += (double)group_status_raw(group, plan, lane)[slot];
    }
    return sums;
}

void baselines_take(Baselines *baselines, const Status *status) {
    const PlannedGroups *plans = &status->setup->whole_machine.groups;
    baselines_done(baselines);
    baselines->groups = calloc(plans->count + 1, sizeof(RawSums));
    LIST_EACH(plan, *plans)
        if (baselines->groups && plan->slots.count > 0)
            baselines->groups[plan->index] = sum_group(status, plan);
}

void baselines_done(Baselines *baselines) {
    free(TAKE(baselines->groups));
}

static RawSums sum_since(const Baselines *baselines, const Status *status, const PlannedGroup *plan) {
    const RawSums *before = &baselines->groups[plan->index];
    RawSums sums = sum_group(status, plan);
    sums.seconds -= before->seconds;
    for (size_t slot = 0; slot < plan->slots.count; slot++)
        sums.counts[slot] -= before->counts[slot];
    return sums;
}

static bool is_event(const Encoding *encoding, uint32_t type, uint32_t config) {
    /* A hybrid CPU has the PMU in the upper half. */
    return encoding->type == type && (uint32_t)encoding->config[0] == config;
}

/* An event with :u or :G may truly never happen. */
static bool counts_all_work(const Encoding *encoding) {
    return (encoding->exclusions & ~(uint32_t)EXCLUDE_GUEST) == 0;
}

/* A generic event's mean rate on one CPU, of `domain` unless that is NULL. NAN when it is not counted. */
static double rate_of(const Baselines *baselines, const Status *status, const Domain *domain, uint32_t type,
                      uint32_t config) {
    LIST_EACH(plan, status->setup->whole_machine.groups) {
        for (size_t slot = 0; (!domain || plan->domain == domain) && slot < plan->slots.count; slot++) {
            const Encoding *encoding = &plan->slots.items[slot];
            if (!is_event(encoding, type, config) || !counts_all_work(encoding))
                continue;
            RawSums sums = sum_since(baselines, status, plan);
            if (sums.seconds > 0)
                return sums.counts[slot] / sums.seconds;
        }
    }
    return NAN;
}

static bool must_happen(const Setup *setup, const EventCode *code) {
    /* A few chosen CPUs may do nothing but spin in their caches. Only a hypervisor is a likelier cause. */
    if (!counts_all_work(&code->encoding) || (setup->config.cpus.list && !setup->machine.model.guest))
        return false;
    if (code->entry)
        return catalog_event(&setup->catalog, code->entry->name)->never_zero;
    return is_event(&code->encoding, PERF_TYPE_HARDWARE, PERF_COUNT_HW_CPU_CYCLES) ||
           is_event(&code->encoding, PERF_TYPE_HARDWARE, PERF_COUNT_HW_INSTRUCTIONS) ||
           is_event(&code->encoding, PERF_TYPE_HARDWARE, PERF_COUNT_HW_REF_CPU_CYCLES);
}

static bool reads_zero(const Baselines *baselines, const Status *status, const PlannedGroup *plan, const RawSums *sums,
                       const Member *member) {
    bool has_ever_counted = sums->counts[member->slot] > 0 || baselines->groups[plan->index].counts[member->slot] > 0;
    if (has_ever_counted || !must_happen(status->setup, member->code))
        return false;
    double seconds_each = sums->seconds / (double)sums->cpus;
    double instructions = rate_of(baselines, status, plan->domain, PERF_TYPE_HARDWARE, PERF_COUNT_HW_INSTRUCTIONS);
    if (instructions > 0)
        return seconds_each >= ENOUGH_SECONDS && instructions * sums->seconds >= ENOUGH_INSTRUCTIONS;
    bool stands_still = rate_of(baselines, status, NULL, PERF_TYPE_SOFTWARE, PERF_COUNT_SW_CONTEXT_SWITCHES) == 0;
    return seconds_each >= ENOUGH_SECONDS_ALONE && !stands_still;
}

/* `slots` leads the group of such a share. */
static bool reads_all_slots(const RawSums *sums, const Member *member) {
    return member->code->needs_slots && sums->counts[0] >= ENOUGH_SLOTS &&
           sums->counts[member->slot] >= ALL_SLOTS * sums->counts[0];
}

static void look_at_group(const Baselines *baselines, const Status *status, const PlannedGroup *plan,
                          Amendments *amendments) {
    RawSums sums = sum_since(baselines, status, plan);
    LIST_EACH(member, plan->members) {
        bool has_room = amendments->false_counter_count < MAX_FALSE_COUNTERS;
        if (sums.cpus == 0 || !has_room || member.code->missing || member.wanted->event.kind != PMU_CORE)
            continue;
        FalseCounter found = {.core_type = plan->domain->core_type, .encoding = member.code->encoding};
        if (reads_all_slots(&sums, &member))
            found.falsehood = READS_ALL_SLOTS;
        else if (reads_zero(baselines, status, plan, &sums, &member))
            found.falsehood = READS_ZERO;
        else
            continue;
        amendments->false_counters[amendments->false_counter_count++] = found;
    }
}

bool false_counters_find(Baselines *baselines, const Status *status, Amendments *amendments) {
    if (!baselines->groups) {
        baselines_take(baselines, status);
        return false;
    }
    size_t before = amendments->false_counter_count;
    LIST_EACH(plan, status->setup->whole_machine.groups)
        if (plan->domain->kind == PMU_CORE && plan->slots.count > 0)
            look_at_group(baselines, status, plan, amendments);
    return amendments->false_counter_count > before;
}
