#include "daemon/plan/draft.h"

#include <assert.h>

#include "common/events/placement.h"
#include "daemon/plan/membership.h"

/* Returns `slot_count` when no slot has that encoding. */
static size_t find_slot(const Draft *draft, const Encoding *encoding) {
    size_t slot = 0;
    while (slot < draft->slot_count && !encoding_equal(&draft->slots[slot], encoding))
        slot++;
    return slot;
}

/* The same, but only where one of the two events is a portable name. Those can happen to be one event on this CPU, as
 * l2-misses and l3-accesses are on Intel. Two spellings of one code may be meant as two counters. */
static size_t find_shared_slot(const Draft *draft, const EventCode *code) {
    for (size_t i = 0; i < draft->member_count; i++) {
        const EventCode *other = draft->members[i].code;
        bool one_is_portable = code->entry || other->entry;
        if (!other->missing && one_is_portable && encoding_equal(&other->encoding, &code->encoding))
            return draft->members[i].slot;
    }
    return draft->slot_count;
}

/* Moves the slot with that encoding to the front, or inserts one there. */
static void make_leader(Draft *draft, const Encoding *leader) {
    size_t old_slot = find_slot(draft, leader);
    if (old_slot == draft->slot_count)
        draft->slot_count++;
    assert(draft->slot_count <= GROUP_MAX_EVENTS);

    for (size_t i = old_slot; i > 0; i--)
        draft->slots[i] = draft->slots[i - 1];
    draft->slots[0] = *leader;
    for (size_t i = 0; i < draft->member_count; i++) {
        Member *member = &draft->members[i];
        if (member->slot == old_slot)
            member->slot = 0;
        else if (member->slot < old_slot)
            member->slot++;
    }
}

/* Whether `code` is that of a leader which was inserted, and which no member reads yet. */
static bool is_unread_leader(const Draft *draft, const EventCode *code) {
    for (size_t i = 0; i < draft->member_count; i++)
        if (!draft->members[i].code->missing && draft->members[i].slot == 0)
            return false;
    return draft->slot_count > 0 && encoding_equal(&draft->slots[0], &code->encoding);
}

bool draft_add(Draft *draft, const Domain *domain, WantedEvent *wanted, SlotUse use) {
    const EventCode *code = code_in_group(domain, wanted);
    if (!code || draft->member_count == GROUP_MAX_EVENTS - 1)
        return false;
    if (code->missing) {
        draft->members[draft->member_count++] = (Member){wanted, code, 0};
        return true;
    }

    if (code->needs_slots && draft->slot_count < GROUP_MAX_EVENTS) {
        Encoding leader = top_down_leader(code);
        make_leader(draft, &leader);
    }
    size_t slot = draft->slot_count;
    if (is_unread_leader(draft, code))
        slot = 0;
    else if (use == SLOT_SHARED)
        slot = find_shared_slot(draft, code);
    if (slot == GROUP_MAX_EVENTS)
        return false;
    if (slot == draft->slot_count)
        draft->slots[draft->slot_count++] = code->encoding;
    draft->members[draft->member_count++] = (Member){wanted, code, slot};
    return true;
}

/* Adds either the PMU's own events or the others, less those that `group` has. */
static bool add_new_events(Draft *draft, const Domain *domain, const PlannedGroup *group, const WantedEvents *events,
                           bool own) {
    LIST_EACH(wanted, *events) {
        bool is_own = code_counts(code_of_pmu(domain, wanted));
        bool is_new = !group || !planned_group_member(group, wanted);
        if (is_own == own && is_new && !draft_add(draft, domain, wanted, SLOT_SHARED))
            return false;
    }
    return true;
}

static bool draft_union(Draft *draft, const Domain *domain, const PlannedGroup *group, const WantedEvents *events) {
    for (size_t i = 0; group && i < group->members.count; i++)
        if (!draft_add(draft, domain, group->members.items[i].wanted, SLOT_SHARED))
            return false;
    /* The PMU's own events go first, so that one of them leads a new group. */
    return add_new_events(draft, domain, group, events, true) && add_new_events(draft, domain, group, events, false);
}

int draft_try(const Planner *planner, const Domain *domain, const PlannedGroup *group, const WantedEvents *events,
              Draft *ret_draft, Outcome *ret_outcome) {
    *ret_draft = (Draft){0};
    if (!draft_union(ret_draft, domain, group, events)) {
        *ret_outcome = OUTCOME_REFUSED;
        return 0;
    }
    if (domain->kind == PMU_SOFTWARE) {
        *ret_outcome = OUTCOME_RUNS;
        return 0;
    }
    CLEANUP(trial_done) Trial trial = {0};
    int r =
        trial_run(planner->resolver->access, domain, ret_draft->slots, ret_draft->slot_count, &trial, planner->error);
    *ret_outcome = trial.outcome;
    return r;
}

int events_need_splitting(const Planner *planner, const Domain *domain, const WantedEvents *events, Outcome together) {
    if (events->count == 1 || together == OUTCOME_RUNS || together == OUTCOME_UNTRIED)
        return 0;
    if (together == OUTCOME_REFUSED)
        return 1;
    /* If one of them has no room even alone, others hold the counters, and the events may as well wait together. */
    for (size_t i = 0; i < events->count; i++) {
        Draft draft;
        Outcome alone;
        int r = draft_try(planner, domain, NULL, &(WantedEvents){&events->items[i], 1}, &draft, &alone);
        if (r < 0 || alone == OUTCOME_NO_ROOM)
            return r;
    }
    return 1;
}

static void note_kinds_of_members(PlannedGroup *group) {
    group->gauges = 0;
    LIST_EACH(member, group->members) {
        const Event *event = &member.wanted->event;
        if (member.code->missing)
            continue;
        assert(member.slot < group->slots.count);
        if (event->kind == PMU_CORE || event->kind == PMU_UNCORE)
            group->has_hardware = true;
        if (event->snapshot)
            group->gauges |= UINT64_C(1) << member.slot;
    }
}

int draft_store(const Draft *draft, const Planner *planner, PlannedGroup *group) {
    assert(draft->member_count >= group->members.count && draft->slot_count >= group->slots.count);
    Arena *arena = planner->resolver->arena;
    for (size_t i = 0; i < draft->member_count; i++) {
        if (i < group->members.count)
            group->members.items[i] = draft->members[i];
        else if (!LIST_APPEND(arena, group->members, draft->members[i]))
            return error_no_memory(planner->error);
    }
    for (size_t i = 0; i < draft->slot_count; i++) {
        if (i < group->slots.count)
            group->slots.items[i] = draft->slots[i];
        else if (!LIST_APPEND(arena, group->slots, draft->slots[i]))
            return error_no_memory(planner->error);
    }
    note_kinds_of_members(group);
    return 0;
}

int planner_add_group(const Planner *planner, Layout *layout, const Domain *domain, PlannedGroup **ret) {
    PlannedGroup *group = ARENA_NEW(planner->resolver->arena, PlannedGroup);
    if (!group || !LIST_APPEND(planner->resolver->arena, layout->groups, group))
        return error_no_memory(planner->error);
    *group = (PlannedGroup){.index = layout->groups.count - 1,
                            .domain = domain,
                            .scope = layout_scope_of(layout, domain->kind),
                            .expected_coverage = 1,
                            .coverage_beside_cgroup = 1};
    *ret = group;
    return 0;
}
