/* Predicts each group's share of the time.
 *
 * The kernel keeps a PMU's unpinned groups in a queue. It starts them in order until one does not fit, and every few
 * milliseconds moves the first to the back. So a trial of each rotation of the queue shows which groups would run in
 * it, and a group's coverage is the share of the rotations in which it runs. */

#include "daemon/plan/planner.h"

typedef struct QueuedGroup {
    PlannedGroup *group;
    Trial trial;
    size_t turns;
} QueuedGroup;

typedef LIST(QueuedGroup *) Queue;

/* Tries the rotation that begins with `first`, and gives each group that runs in it a turn. */
static int try_rotation(const Planner *planner, const Queue *queue, size_t first, bool *ret_all_ran) {
    size_t started = 0;
    int r = 0;
    while (started < queue->count) {
        QueuedGroup *next = queue->items[(first + started) % queue->count];
        const PlannedGroup *group = next->group;
        /* An exclusive group runs only at the head of the queue, and then alone. */
        if (group->exclusive && started > 0)
            break;
        r = trial_run(planner->resolver->access, group->domain, group->slots.items, group->slots.count, &next->trial,
                      planner->error);
        if (r < 0 || next->trial.outcome != OUTCOME_RUNS)
            break;
        next->turns++;
        started++;
        if (group->exclusive)
            break;
    }
    LIST_EACH(queued, *queue)
        trial_done(&queued->trial);
    *ret_all_ran = started == queue->count;
    return r;
}

static int predict(const Planner *planner, const Queue *queue, bool has_cgroup) {
    /* Once all fit, the kernel stops rotating. */
    bool all_ran = false;
    for (size_t first = 0; first < queue->count && !all_ran; first++) {
        int r = try_rotation(planner, queue, first, &all_ran);
        if (r < 0)
            return r;
    }
    LIST_EACH(queued, *queue) {
        PlannedGroup *group = queued->group;
        double coverage = all_ran ? 1 : (double)queued->turns / (double)queue->count;
        group->coverage_beside_cgroup = coverage;
        if (!has_cgroup || group->scope == SCOPE_CGROUP)
            group->expected_coverage = coverage;
        queued->turns = 0;
    }
    return 0;
}

/* A group that is pinned and exclusive, and has its counters, keeps every other group off its PMU. */
static bool is_shut_out(const Layout *machine, const PlannedGroup *group) {
    LIST_EACH(other, machine->groups) {
        bool takes_whole_pmu = other->pinned && other->exclusive && other->has_hardware && !other->crowded_out;
        if (takes_whole_pmu && other != group && other->domain == group->domain)
            return true;
    }
    return false;
}

static int enqueue(const Planner *planner, const Layout *machine, const Layout *layout, const Domain *domain,
                   Queue *queue) {
    LIST_EACH(group, layout->groups) {
        if (group->domain != domain || !group->has_hardware)
            continue;
        if (group->crowded_out || is_shut_out(machine, group)) {
            group->expected_coverage = group->coverage_beside_cgroup = 0;
        } else if (!group->pinned && domain->trial_cpu >= 0) {
            QueuedGroup *queued = ARENA_NEW(planner->resolver->arena, QueuedGroup);
            if (!queued || !LIST_APPEND(planner->resolver->arena, *queue, queued))
                return error_no_memory(planner->error);
            queued->group = group;
        }
    }
    return 0;
}

/* First for the machine's groups alone, and then with those of one cgroup, which join the queue while it runs. */
static int predict_for_domain(const Planner *planner, Layout *machine, Layout *cgroups, const Domain *domain) {
    Queue queue = {0};
    int r = enqueue(planner, machine, machine, domain, &queue);
    if (r >= 0 && queue.count > 1)
        r = predict(planner, &queue, false);
    size_t of_machine = queue.count;
    if (r >= 0)
        r = enqueue(planner, machine, cgroups, domain, &queue);
    if (r >= 0 && queue.count > 1 && queue.count > of_machine)
        r = predict(planner, &queue, true);
    return r;
}

int planner_expect_coverage(const Planner *planner, Layout *machine, Layout *cgroups) {
    LIST_EACH(domain, planner->domains) {
        int r = predict_for_domain(planner, machine, cgroups, domain);
        if (r < 0)
            return r;
    }
    return 0;
}
