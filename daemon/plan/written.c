/* The groups that the user wrote. They are never split: only members that this machine lacks are left out. */

#include <assert.h>

#include "daemon/plan/draft.h"
#include "daemon/plan/membership.h"

static int draft_written(const Planner *planner, const WrittenGroup *written, const Domain *domain, Draft *draft) {
    LIST_EACH(wanted, written->events) {
        const EventCode *missing = event_missing_everywhere(&wanted->event);
        if (draft_add(draft, domain, wanted, SLOT_OWN))
            continue;
        if (!missing)
            return error_set(planner->error, EINVAL,
                             "%s: the group %s mixes the PMUs %s and %s, and a group has one; move '%s' to another",
                             written->origin, written->name, domain->pmu, wanted->event.codes.items[0].pmu,
                             wanted->event.name);
        /* An event that counts nowhere is no mistake, whichever PMU it is for. It stays, to be reported. */
        draft->members[draft->member_count++] = (Member){wanted, missing, 0};
    }
    return 0;
}

static int refuse(const Planner *planner, const WrittenGroup *written, const Draft *draft, const Trial *trial) {
    const char *name = "slots";
    for (const Member *member = draft->members; member < draft->members + draft->member_count; member++)
        if (!member->code->missing && member->slot == trial->refused)
            name = member->wanted->event.name;
    error_format(planner->error, trial->refusal,
                 "%s: the group %s does not fit on this CPU's counters: the kernel refuses it from '%s' on (%m); split "
                 "it, or list its events outside any group and let pmud split them",
                 written->origin, written->name, name);
    return -EINVAL;
}

static int try_written(Planner *planner, const WrittenGroup *written, const Draft *draft, PlannedGroup *group) {
    Arena *arena = planner->resolver->arena;
    CLEANUP(trial_done) Trial trial = {0};
    const Access *access = planner->resolver->access;
    int r = 0;
    if (group->pinned && group->exclusive)
        r = trial_run_exclusive(access, group->domain, draft->slots, draft->slot_count, &trial, planner->error);
    /* The trial of a pinned group stays open, to take its counters from the later trials. That one must not be
     * exclusive, or none of those could tell what fits. */
    if (r >= 0 && trial.outcome != OUTCOME_NO_ROOM) {
        trial_done(&trial);
        r = trial_run(access, group->domain, draft->slots, draft->slot_count, &trial, planner->error);
    }
    if (r < 0)
        return r;
    if (trial.outcome == OUTCOME_REFUSED)
        return refuse(planner, written, draft, &trial);
    group->crowded_out = trial.outcome == OUTCOME_NO_ROOM;
    if (!group->pinned)
        return 0;

    Trial *held = ARENA_NEW(arena, Trial);
    if (!held || !LIST_APPEND(arena, planner->held, held))
        return error_no_memory(planner->error);
    *held = trial;
    trial.fd_count = 0;
    return 0;
}

static int place(Planner *planner, Layout *layout, const WrittenGroup *written, const Domain *domain) {
    Draft draft = {0};
    PlannedGroup *group = NULL;
    int r = draft_written(planner, written, domain, &draft);
    if (r >= 0)
        r = planner_add_group(planner, layout, domain, &group);
    if (r < 0)
        return r;
    group->name = written->name;
    group->written = true;
    group->pinned = written->pinned;
    group->exclusive = written->exclusive;
    r = draft_store(&draft, planner, group);
    return r < 0 || draft.slot_count == 0 ? r : try_written(planner, written, &draft, group);
}

/* On each PMU that the group can count on: a hybrid CPU has two, and an uncore PMU one for each instance. */
static int place_everywhere(Planner *planner, Layout *layout, const WrittenGroup *written) {
    assert(written->events.count > 0);
    const WantedEvent *deciding = deciding_event(&written->events);
    if (!deciding)
        deciding = written->events.items[0];
    LIST_EACH(domain, planner->domains) {
        int r = code_of_pmu(domain, deciding) ? place(planner, layout, written, domain) : 0;
        if (r < 0)
            return r;
    }
    return 0;
}

static int place_all(Planner *planner, Layout *layout, bool pinned) {
    LIST_EACH(written, layout->written) {
        int r = written->pinned == pinned ? place_everywhere(planner, layout, written) : 0;
        if (r < 0)
            return r;
    }
    return 0;
}

/* Pinned groups first, as they will be in the way of the others. */
int planner_place_written(Planner *planner, Layout *layout) {
    int r = place_all(planner, layout, true);
    return r < 0 ? r : place_all(planner, layout, false);
}
