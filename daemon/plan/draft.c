#include "common/events/placement.h"
#include "daemon/plan/planner.h"

static size_t find_slot(const Draft *draft, const Encoding *encoding) {
    size_t slot = 0;
    while (slot < draft->slot_count && !encoding_equal(&draft->slots[slot], encoding))
        slot++;
    return slot;
}

/* Two spellings with one encoding may be meant as two counters. Two portable names only happen to be the same here. */
static size_t find_shared_slot(const Draft *draft, const EventCode *code) {
    for (const Member *member = draft->members; member < draft->members + draft->member_count; member++)
        if (!member->code->missing && (code->entry || member->code->entry) &&
            encoding_equal(&member->code->encoding, &code->encoding))
            return member->slot;
    return draft->slot_count;
}

static void make_leader(Draft *draft, const Encoding *leader) {
    size_t slot = find_slot(draft, leader);
    draft->slot_count = MAX(draft->slot_count, slot + 1);
    for (size_t i = slot; i > 0; i--)
        draft->slots[i] = draft->slots[i - 1];
    draft->slots[0] = *leader;
    for (Member *member = draft->members; member < draft->members + draft->member_count; member++)
        member->slot = member->slot == slot ? 0 : member->slot + (member->slot < slot);
}

static bool leader_is_unclaimed(const Draft *draft) {
    for (const Member *member = draft->members; member < draft->members + draft->member_count; member++)
        if (!member->code->missing && member->slot == 0)
            return false;
    return draft->slot_count > 0;
}

bool draft_add(Draft *draft, const Domain *domain, WantedEvent *wanted, bool share) {
    const EventCode *code = domain_code(domain, wanted, true);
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
    size_t slot = share ? find_shared_slot(draft, code) : draft->slot_count;
    if (leader_is_unclaimed(draft) && encoding_equal(&draft->slots[0], &code->encoding))
        slot = 0;
    if (slot == GROUP_MAX_EVENTS)
        return false;
    draft->slots[slot] = code->encoding;
    draft->slot_count = MAX(draft->slot_count, slot + 1);
    draft->members[draft->member_count++] = (Member){wanted, code, slot};
    return true;
}

int draft_store(const Draft *draft, const Planner *planner, PlannedGroup *group) {
    Arena *arena = planner->resolver->arena;
    for (size_t i = 0; i < draft->member_count; i++) {
        Member member = draft->members[i];
        if (i < group->members.count)
            group->members.items[i] = member;
        else if (!LIST_APPEND(arena, group->members, member))
            return error_no_memory(planner->error);
    }
    for (size_t i = 0; i < draft->slot_count; i++) {
        if (i < group->slots.count)
            group->slots.items[i] = draft->slots[i];
        else if (!LIST_APPEND(arena, group->slots, draft->slots[i]))
            return error_no_memory(planner->error);
    }

    group->gauges = 0;
    LIST_EACH(member, group->members) {
        const Event *event = &member.wanted->event;
        if (member.code->missing)
            continue;
        group->has_hardware |= event->kind == PMU_CORE || event->kind == PMU_UNCORE;
        group->gauges |= (uint64_t)event->snapshot << member.slot;
    }
    return 0;
}

int planner_add_group(const Planner *planner, Layout *layout, const Domain *domain, PlannedGroup **ret) {
    PlannedGroup *group = ARENA_NEW(planner->resolver->arena, PlannedGroup);
    if (!group || !LIST_APPEND(planner->resolver->arena, layout->groups, group))
        return error_no_memory(planner->error);
    Scope scope = layout->for_cgroups ? SCOPE_CGROUP : domain->kind == PMU_UNCORE ? SCOPE_UNCORE : SCOPE_CPU;
    *group = (PlannedGroup){.index = layout->groups.count - 1,
                            .domain = domain,
                            .scope = scope,
                            .expected_coverage = 1,
                            .coverage_beside_cgroup = 1};
    *ret = group;
    return 0;
}
