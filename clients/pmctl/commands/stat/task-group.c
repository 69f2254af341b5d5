#include "clients/pmctl/commands/stat/task-group.h"

#include <linux/perf_event.h>
#include <math.h>

static const uint32_t ALL_BUT_USER = EXCLUDE_KERNEL | EXCLUDE_HYPERVISOR;

static const char NEVER_RAN[] = "it never got a counter; 'pmctl doctor' lists rival users";
static const char DOES_NOT_FIT[] = "it does not fit in one group with the events before it";

typedef struct OpenGroup {
    size_t core_type;
    size_t size;                     /* With `slots`, if that had to lead. */
    int fds[GROUP_MAX_EVENTS];       /* Owned. */
    size_t members;                  /* The last ones of `size`. */
    size_t events[GROUP_MAX_EVENTS]; /* Which of the group's events each member is. */
} OpenGroup;

int task_target_probe(const Host *host, pid_t pid, TaskTarget *ret, Error *error) {
    GroupRequest request = {.target = TARGET_TASK, .pid = pid, .cpu = -1, .start_on_exec = true, .count = 1};
    request.events[0] = (Encoding){.type = PERF_TYPE_SOFTWARE, .config = {PERF_COUNT_SW_TASK_CLOCK}};
    int r = request_try(&request);
    *ret = (TaskTarget){pid, errno_is_denial(r)};
    if (ret->user_only) {
        request.events[0].exclusions = ALL_BUT_USER;
        r = request_try(&request);
    }
    if (r >= 0)
        return 0;
    Message why = describe_open_failure(&host->machine, &host->privilege, PMU_SOFTWARE, false, r);
    return error_set(error, r, "cannot count the command: %s", why.text);
}

int task_canary_open(pid_t pid) {
    GroupRequest request = {.target = TARGET_TASK, .pid = pid, .cpu = -1, .start_on_exec = true, .count = 1};
    request.events[0] = (Encoding){PERF_TYPE_SOFTWARE, ALL_BUT_USER, {PERF_COUNT_SW_PAGE_FAULTS}};
    int fd = -1;
    size_t failed;
    int r = counter_group_open(&request, &fd, &failed);
    return r < 0 ? r : fd;
}

bool task_canary_lived(int fd) {
    GroupReading reading;
    return counter_group_read(fd, 1, &reading) >= 0 && reading.values[0] > 0;
}

static const EventCode *code_on(const Event *event, size_t core_type) {
    return &event->codes.items[event->kind == PMU_CORE ? core_type : 0];
}

/* With the kernel excluded, these would open and read 0. */
static bool needs_kernel_mode(const Event *event, const Encoding *encoding) {
    uint64_t config = encoding->config[0];
    bool is_scheduling = config == PERF_COUNT_SW_CONTEXT_SWITCHES || config == PERF_COUNT_SW_CPU_MIGRATIONS ||
                         config == PERF_COUNT_SW_CGROUP_SWITCHES;
    return (encoding->exclusions & EXCLUDE_USER) || event->kind == PMU_PER_CPU ||
           encoding->type == PERF_TYPE_TRACEPOINT || (encoding->type == PERF_TYPE_SOFTWARE && is_scheduling);
}

static const char *obstacle(const TaskTarget *target, const Event *event, const EventCode *code) {
    if (code->missing)
        return code->missing;
    if (event->kind == PMU_UNCORE)
        return "it counts for a whole socket, not for a task; leave out --task";
    if (event->snapshot)
        return "it is a level, not a count";
    if (target->user_only && needs_kernel_mode(event, &code->encoding))
        return "it needs the right to count kernel mode";
    return NULL;
}

static EventCode code_for_task(const Host *host, const TaskTarget *target, const Event *event, size_t core_type) {
    EventCode code = *code_on(event, core_type);
    bool is_generic = code.encoding.type == PERF_TYPE_HARDWARE || code.encoding.type == PERF_TYPE_HW_CACHE;
    /* There is no CPU by which the kernel could choose among Arm's PMUs, and it would give each group the same. */
    if (is_generic && host->machine.core_types.count > 1)
        code.encoding.config[0] |= (uint64_t)host->machine.core_types.items[core_type].pmu.type << PERF_PMU_TYPE_SHIFT;
    if (target->user_only)
        code.encoding.exclusions |= ALL_BUT_USER;
    return code;
}

static const char *describe_refusal(const Host *host, const GroupRequest *group, const Event *event,
                                    const EventCode *code, int r) {
    GroupRequest alone = *group;
    alone.count = 0;
    request_add(&alone, code);
    if (request_try(&alone) >= 0)
        return DOES_NOT_FIT;
    Message why =
        describe_open_failure(&host->machine, &host->privilege, event->kind, code->encoding.exclusions != 0, r);
    return arena_strdup(host->arena, why.text);
}

/* Takes each event that the kernel accepts beside those before it. Returns whether one uses the core's counters. */
static int choose_members(const Host *host, const TaskTarget *target, TaskGroup *group, OpenGroup *open,
                          GroupRequest *request) {
    bool uses_core = false;
    for (size_t i = 0; i < group->events.count; i++) {
        const Event *event = &group->events.items[i];
        EventCode code = code_for_task(host, target, event, open->core_type);
        const char *note = obstacle(target, event, code_on(event, open->core_type));
        GroupRequest larger = *request;
        int r = note ? 0 : request_add(&larger, &code);
        if (!note && r >= 0)
            r = request_try(&larger);
        if (r < 0 && !(note = describe_refusal(host, request, event, &code, r)))
            return -ENOMEM;
        if (note) {
            group->results[i].note = note;
            group->overflows |= note == DOES_NOT_FIT;
            continue;
        }
        *request = larger;
        open->events[open->members++] = i;
        uses_core |= event->kind == PMU_CORE;
    }
    return uses_core;
}

/* `must_use_core`: a group with no core event would count on every core type, and so count its events twice. */
static int open_on(const Host *host, const TaskTarget *target, TaskGroup *group, size_t core_type, bool must_use_core) {
    GroupRequest request = {.target = TARGET_TASK,
                            .pid = target->pid,
                            .cpu = -1,
                            .pinned = group->pinned,
                            .exclusive = group->exclusive,
                            .inherit = true,
                            .start_on_exec = target->pid != 0};
    OpenGroup *open = ARENA_NEW(host->arena, OpenGroup);
    if (!open)
        return -ENOMEM;
    open->core_type = core_type;
    int r = choose_members(host, target, group, open, &request);
    if (r < 0 || open->members == 0 || (must_use_core && !r))
        return r;

    size_t failed;
    if (!LIST_APPEND(host->arena, group->open, open))
        return -ENOMEM;
    if (counter_group_open(&request, open->fds, &failed) >= 0)
        open->size = request.count;
    return 0;
}

int task_group_open(const Host *host, const TaskTarget *target, TaskGroup *group) {
    group->results = arena_alloc(host->arena, group->events.count, sizeof(RunEvent));
    if (!group->results)
        return -ENOMEM;
    for (size_t i = 0; i < group->events.count; i++)
        group->results[i] = (RunEvent){.name = group->events.items[i].name, .unit = group->events.items[i].unit};

    int r = 0;
    for (size_t type = 0; r >= 0 && type < host->machine.core_types.count; type++)
        r = open_on(host, target, group, type, true);
    if (r >= 0 && group->open.count == 0)
        r = open_on(host, target, group, 0, false);
    return r < 0 ? r : 0;
}

bool task_group_runs(const TaskGroup *group) {
    /* The kernel places a group as it is enabled, so one read tells. */
    bool runs = group->open.count == 0;
    LIST_EACH(open, group->open) {
        GroupReading reading;
        runs |= open->size > 0 && counter_group_read(open->fds[0], open->size, &reading) >= 0 && reading.running_ns > 0;
    }
    return runs && !group->overflows;
}

int task_group_fits(const Host *host, const TaskTarget *target, const TaskGroup *group) {
    TaskGroup trial = {.events = group->events, .pinned = group->pinned};
    int r = task_group_open(host, &(TaskTarget){.user_only = target->user_only}, &trial);
    bool runs = r >= 0 && task_group_runs(&trial);
    task_group_close(&trial);
    return r < 0 ? r : runs;
}

/* Each core type's group is enabled all the time, and runs while the task is on that type. */
static void add_reading(TaskGroup *group, const OpenGroup *open) {
    GroupReading reading;
    int r = open->size > 0 ? counter_group_read(open->fds[0], open->size, &reading) : -EBADF;
    for (size_t member = 0; member < open->members; member++) {
        RunEvent *result = &group->results[open->events[member]];
        if (r < 0) {
            result->note = r == -EBUSY ? "other pinned events took its counters" : "its counter could not be read";
            continue;
        }
        const EventCode *code = code_on(&group->events.items[open->events[member]], open->core_type);
        result->raw += (double)reading.values[open->size - open->members + member] * code->scale;
        result->enabled_ns = MAX(result->enabled_ns, reading.enabled_ns);
        result->running_ns += reading.running_ns;
    }
}

void task_group_read(const Host *host, TaskGroup *group) {
    LIST_EACH(open, group->open)
        add_reading(group, open);
    for (RunEvent *result = group->results; result < group->results + group->events.count; result++) {
        result->running_ns = MIN(result->running_ns, result->enabled_ns);
        if (result->running_ns == 0) {
            result->count = NAN;
            result->note = result->note ? result->note : NEVER_RAN;
        } else if (result->note) {
            /* Missing on one core type: what happened there cannot be estimated from the other. */
            const char *note = arena_printf(host->arena, "not counted on every core type: %s", result->note);
            result->note = note ? note : result->note;
            result->count = result->raw;
        } else {
            result->count = result->raw * ((double)result->enabled_ns / (double)result->running_ns);
        }
    }
}

void task_group_close(TaskGroup *group) {
    LIST_EACH(open, group->open)
        counter_group_close(open->fds, open->size);
    group->open.count = 0;
}
