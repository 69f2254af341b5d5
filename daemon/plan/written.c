/* The groups that the user wrote. They are never split: only members that this machine lacks are left out. */

#include "daemon/plan/planner.h"

/* The member that decides on which PMUs the group counts. */
static const WantedEvent *find_host(const WrittenGroup *written) {
    const WantedEvent *host = NULL;
    static const int ranks[] = {[PMU_SOFTWARE] = 0, [PMU_PER_CPU] = 1, [PMU_CORE] = 2, [PMU_UNCORE] = 3};
    LIST_EACH(wanted, written->events)
        if (!event_missing_everywhere(&wanted->event) && (!host || ranks[wanted->event.kind] > ranks[host->event.kind]))
            host = wanted;
    return host ? host : written->events.items[0];
}

static int draft_written(const Planner *planner, const WrittenGroup *written, const Domain *domain, Draft *draft) {
    LIST_EACH(wanted, written->events) {
        const EventCode *missing = event_missing_everywhere(&wanted->event);
        if (draft_add(draft, domain, wanted, false))
            continue;
        if (!missing)
            return error_set(planner->error, EINVAL,
                             "%s: the group %s mixes the PMUs %s and %s, and a group has one; move '%s' to another",
                             written->origin, written->name, domain->pmu, wanted->event.codes.items[0].pmu,
                             wanted->event.name);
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
    /* The trial that is held is never exclusive, or no later one could tell what fits. */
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

static int place_all(Planner *planner, Layout *layout, bool pinned) {
    LIST_EACH(written, layout->written) {
        const WantedEvent *host = find_host(written);
        LIST_EACH(domain, planner->domains) {
            int r = written->pinned == pinned && domain_code(domain, host, false)
                        ? place(planner, layout, written, domain)
                        : 0;
            if (r < 0)
                return r;
        }
    }
    return 0;
}

int planner_place_written(Planner *planner, Layout *layout) {
    int r = place_all(planner, layout, true);
    return r < 0 ? r : place_all(planner, layout, false);
}
