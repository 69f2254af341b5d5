#include "clients/pmctl/commands/stat/stat-task.h"

#include <math.h>

#include "clients/pmctl/cli/child.h"
#include "clients/pmctl/commands/stat/task-room.h"
#include "clients/pmctl/text/number.h"
#include "common/base/text.h"
#include "common/events/metric-text.h"
#include "common/events/placement.h"
#include "common/linux/os.h"

typedef struct TaskRun {
    Host host;
    TaskGroups groups;
    Connection pause;         /* Open while the daemon lends its counters. */
    int canary;               /* Owned, or negative. */
    StringList named_metrics; /* These are shown even without a value. */
    RunCounts counts;
} TaskRun;

static void task_run_done_cleanup(TaskRun *run) {
    if (run->canary >= 0)
        counter_group_close(&run->canary, 1);
    LIST_EACH(group, run->groups)
        task_group_close(group);
    connection_close(&run->pause);
}

static int add_group(TaskRun *run, const EventListItem *item, Error *error) {
    TaskGroup *group = ARENA_NEW(run->host.arena, TaskGroup);
    if (!group || !LIST_APPEND(run->host.arena, run->groups, group))
        return error_no_memory(error);
    group->pinned = item->pinned;
    group->exclusive = item->exclusive;
    group->may_split = !item->braced;
    LIST_EACH(spelling, item->spellings) {
        Event event;
        int r = host_resolve(&run->host, spelling, &event, error);
        if (r < 0)
            return r;
        if (!LIST_APPEND(run->host.arena, group->events, event))
            return error_no_memory(error);
    }
    return 0;
}

/* A metric among the events stands for its own events, as one group. */
static int add_item(TaskRun *run, const EventListItem *item, Error *error) {
    const Host *host = &run->host;
    const TableMetric *metric = item->braced ? NULL : catalog_metric(&host->catalog, item->spellings.items[0]);
    if (!metric)
        return add_group(run, item, error);
    if (!LIST_APPEND(host->arena, run->named_metrics, metric->name))
        return error_no_memory(error);
    metric = catalog_metric_for(&host->catalog, metric->name, &host->machine);
    if (metric)
        return add_group(run, &(EventListItem){.spellings = metric->formula.inputs}, error);
    const char *note =
        arena_printf(host->arena, "%s: no event table has a formula for this CPU", item->spellings.items[0]);
    return note && LIST_APPEND(host->arena, run->counts.notes, note) ? 0 : error_no_memory(error);
}

/* The default profile's core events make one group, so that its ratios are exact. The others need no counter, and
 * would only share that group's multiplexing. */
static int add_defaults(TaskRun *run, Error *error) {
    Arena *arena = run->host.arena;
    EventListItem core = {0}, others = {0};
    if (!LIST_APPEND(arena, others.spellings, "task-clock"))
        return error_no_memory(error);
    LIST_EACH(item, catalog_profile(&run->host.catalog, "default")->events) {
        LIST_EACH(spelling, item.spellings) {
            Event event;
            int r = host_resolve(&run->host, spelling, &event, error);
            if (r < 0)
                return r;
            EventListItem *side = event.kind == PMU_CORE ? &core : &others;
            if (!LIST_APPEND(arena, side->spellings, spelling))
                return error_no_memory(error);
        }
    }
    int r = add_group(run, &others, error);
    return r < 0 || core.spellings.count == 0 ? r : add_group(run, &core, error);
}

static int add_wanted(TaskRun *run, const char *text, Error *error) {
    if (!text)
        return add_defaults(run, error);
    EventList list = {0};
    int r = event_list_parse(run->host.arena, text, "-e", &list, error);
    if (r < 0)
        return r == -ENOMEM ? r : -ERROR_USAGE;
    if (list.count == 0)
        return usage_error(error, "-e names no event");
    for (size_t i = 0; r >= 0 && i < list.count; i++)
        r = add_item(run, &list.items[i], error);
    return r;
}

static const RunEvent *find_result(const RunEvent *results, size_t count, const char *name) {
    for (size_t i = 0; i < count; i++)
        if (text_equal(results[i].name, name))
            return &results[i];
    return NULL;
}

/* Returns false unless every input is among the results, with a value. */
static bool evaluate(const Formula *formula, const RunEvent *results, size_t count, uint64_t elapsed_ns,
                     RunMetric *ret) {
    RunEvent inputs[FORMULA_MAX_INPUTS];
    for (size_t i = 0; i < formula->inputs.count; i++) {
        const RunEvent *result = find_result(results, count, formula->inputs.items[i]);
        if (!result)
            return false;
        inputs[i] = *result;
    }
    return run_metric_evaluate(ret, formula, inputs, elapsed_ns);
}

/* A metric takes its parts from one group if it can. */
static bool compute_metric(const TaskRun *run, const TableMetric *metric, RunMetric *ret) {
    const RunCounts *counts = &run->counts;
    LIST_EACH(group, run->groups)
        if (evaluate(&metric->formula, group->results, group->events.count, counts->elapsed_ns, ret))
            return true;
    RunMetric across = *ret;
    if (!evaluate(&metric->formula, counts->events.items, counts->events.count, counts->elapsed_ns, &across) ||
        (across.estimated && !formula_may_span_groups(&metric->formula)))
        return false;
    *ret = across;
    return true;
}

static int gather_metrics(TaskRun *run) {
    const Host *host = &run->host;
    LIST_EACH(entry, host->catalog.metrics) {
        if (entry != catalog_metric(&host->catalog, entry->name))
            continue;
        const TableMetric *metric = catalog_metric_for(&host->catalog, entry->name, &host->machine);
        RunMetric result = {.name = entry->name, .unit = metric_unit(entry, metric), .value = NAN};
        bool shown =
            (metric && compute_metric(run, metric, &result)) || string_list_contains(&run->named_metrics, entry->name);
        if (shown && !LIST_APPEND(host->arena, run->counts.metrics, result))
            return -ENOMEM;
    }
    return 0;
}

static void discard_results(TaskGroup *group) {
    for (RunEvent *result = group->results; result < group->results + group->events.count; result++)
        *result = (RunEvent){.name = result->name,
                             .unit = result->unit,
                             .count = NAN,
                             .note = "the kernel stops counting a program that is set-user-ID, has capabilities or "
                                     "is unreadable; run pmctl as root"};
}

static int gather_results(TaskRun *run) {
    RunCounts *counts = &run->counts;
    bool was_counted = task_canary_lived(run->canary);
    LIST_EACH(group, run->groups) {
        if (was_counted)
            task_group_read(&run->host, group);
        else
            discard_results(group);
        for (size_t i = 0; i < group->events.count; i++)
            if (!find_result(counts->events.items, counts->events.count, group->results[i].name) &&
                !LIST_APPEND(run->host.arena, counts->events, group->results[i]))
                return -ENOMEM;
    }
    return gather_metrics(run);
}

static int split_group(TaskRun *run, TaskGroup *group) {
    for (size_t i = 0; i < group->events.count; i++) {
        TaskGroup *single = ARENA_NEW(run->host.arena, TaskGroup);
        if (!single || !LIST_APPEND(run->host.arena, single->events, group->events.items[i]) ||
            !LIST_APPEND(run->host.arena, run->groups, single))
            return -ENOMEM;
    }
    const char *note = "Too few counters are free to count these events together, so they take turns. Their "
                       "ratios are estimates, and longer formulas have no value. 'pmctl doctor' lists rival users.";
    return string_list_contains(&run->counts.notes, note) || LIST_APPEND(run->host.arena, run->counts.notes, note)
               ? 0
               : -ENOMEM;
}

/* A group that is larger than the free counters would never run at all. */
static int split_crowded_groups(TaskRun *run, const TaskTarget *target) {
    TaskGroups wanted = run->groups;
    run->groups = (TaskGroups){0};
    LIST_EACH(group, wanted) {
        int r = group->may_split && group->events.count > 1 ? task_group_fits(&run->host, target, group) : 1;
        if (r == 0)
            r = split_group(run, group);
        else if (r > 0 && !LIST_APPEND(run->host.arena, run->groups, group))
            r = -ENOMEM;
        if (r < 0)
            return r;
    }
    return 0;
}

static int attach_counters(TaskRun *run, pid_t pid, const char *socket, Error *error) {
    TaskTarget target;
    int r = task_target_probe(&run->host, pid, &target, error);
    if (r < 0)
        return r;
    run->canary = task_canary_open(pid);
    if (run->canary < 0)
        return error_set(error, run->canary, "cannot count the command: %m");
    int room = task_room_make(&run->host, &target, &run->groups, socket, &run->pause);
    if (room < 0 || split_crowded_groups(run, &target) < 0)
        return error_no_memory(error);
    if (task_room_note(room) && !LIST_APPEND(run->host.arena, run->counts.notes, task_room_note(room)))
        return error_no_memory(error);
    LIST_EACH(group, run->groups)
        if (task_group_open(&run->host, &target, group) < 0)
            return error_no_memory(error);

    run->counts.scope =
        target.user_only ? "the command and its children, user mode only" : "the command and its children";
    if (target.user_only && !LIST_APPEND(run->host.arena, run->counts.notes,
                                         "Only user mode was counted. Kernel mode needs root, CAP_PERFMON or "
                                         "kernel.perf_event_paranoid=1."))
        return error_no_memory(error);
    return 0;
}

int stat_task(const Invocation *call, Error *error) {
    CLEANUP(task_run_done) TaskRun run = {.canary = -1, .pause = CONNECTION_CLOSED, .counts.program = call->program};
    CLEANUP(run_output_close) RunOutput output = {0};
    CLEANUP(child_done) Child child = {0};
    int r = host_load(call, &run.host, error);
    if (r >= 0)
        r = add_wanted(&run, option_text(call, "events"), error);
    if (r >= 0)
        r = run_output_open(&output, call, error);
    if (r >= 0)
        r = child_prepare(&child, call->program, error);
    if (r >= 0)
        r = attach_counters(&run, child.pid, call->socket, error);
    if (r < 0)
        return r;

    uint64_t started_ns = os_now_ns();
    int status = child_run(&child, error);
    if (status < 0)
        return status;
    run.counts.elapsed_ns = os_now_ns() - started_ns;
    run.counts.exit_status = status;
    if (gather_results(&run) < 0)
        return error_no_memory(error);
    connection_close(&run.pause);
    r = run_counts_print(&run.counts, &output, error);
    return r < 0 ? r : status;
}
