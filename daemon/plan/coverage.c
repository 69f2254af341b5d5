/* Predicts each group's share of the time. The kernel starts groups in order until one does not fit, and every few
 * milliseconds moves the first to the back. Trials of each of those orders show who would run. */

#include "daemon/plan/planner.h"

typedef struct Contender {
    PlannedGroup *group;
    Trial trial;
    size_t turns;
} Contender;

typedef LIST(Contender *) Contenders;

/* Gives how many groups ran. */
static int try_order(const Planner *planner, const Contenders *contenders, size_t first, size_t *ret) {
    size_t started = 0;
    int r = 0;
    for (bool exclusive = false; !exclusive && started < contenders->count; started++) {
        Contender *next = contenders->items[(first + started) % contenders->count];
        const PlannedGroup *group = next->group;
        exclusive = group->exclusive;
        if (exclusive && started > 0)
            break;
        r = trial_run(planner->resolver->access, group->domain, group->slots.items, group->slots.count, &next->trial,
                      planner->error);
        if (r < 0 || next->trial.outcome != OUTCOME_RUNS)
            break;
        next->turns++;
    }
    LIST_EACH(contender, *contenders)
        trial_done(&contender->trial);
    *ret = started;
    return r;
}

static int rotate(const Planner *planner, const Contenders *contenders, bool beside_cgroup) {
    size_t orders = 0, started = 0;
    while (orders < contenders->count && started < contenders->count) {
        int r = try_order(planner, contenders, orders++, &started);
        if (r < 0)
            return r;
    }
    LIST_EACH(contender, *contenders) {
        PlannedGroup *group = contender->group;
        /* Once all fit, the kernel stops rotating. */
        group->coverage_beside_cgroup = started == contenders->count ? 1 : (double)contender->turns / (double)orders;
        if (!beside_cgroup || group->scope == SCOPE_CGROUP)
            group->expected_coverage = group->coverage_beside_cgroup;
        contender->turns = 0;
    }
    return 0;
}

static bool is_shut_out(const Layout *machine, const PlannedGroup *group) {
    LIST_EACH(other, machine->groups)
        if (other != group && other->domain == group->domain && other->pinned && other->exclusive &&
            other->has_hardware && !other->crowded_out)
            return true;
    return group->crowded_out;
}

static int enlist(const Planner *planner, const Layout *machine, const Layout *layout, const Domain *domain,
                  Contenders *contenders) {
    LIST_EACH(group, layout->groups) {
        if (group->domain != domain || !group->has_hardware)
            continue;
        if (is_shut_out(machine, group)) {
            group->expected_coverage = group->coverage_beside_cgroup = 0;
        } else if (!group->pinned && domain->trial_cpu >= 0) {
            Contender *contender = ARENA_NEW(planner->resolver->arena, Contender);
            if (!contender || !LIST_APPEND(planner->resolver->arena, *contenders, contender))
                return error_no_memory(planner->error);
            contender->group = group;
        }
    }
    return 0;
}

int planner_expect_coverage(const Planner *planner, Layout *machine, Layout *cgroups) {
    LIST_EACH(domain, planner->domains) {
        Contenders contenders = {0};
        int r = enlist(planner, machine, machine, domain, &contenders);
        if (r >= 0 && contenders.count > 1)
            r = rotate(planner, &contenders, false);
        size_t without_cgroups = contenders.count;
        if (r >= 0)
            r = enlist(planner, machine, cgroups, domain, &contenders);
        if (r >= 0 && contenders.count > MAX(without_cgroups, 1))
            r = rotate(planner, &contenders, true);
        if (r < 0)
            return r;
    }
    return 0;
}
