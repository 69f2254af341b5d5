#include "tests/sim/kernel/perf.h"

#include <errno.h>
#include <math.h>
#include <string.h>

#include "common/linux/os.h"
#include "tests/sim/kernel/bpf.h"
#include "tests/sim/kernel/clock.h"
#include "tests/sim/kernel/cpus.h"
#include "tests/sim/kernel/descriptors.h"
#include "tests/sim/kernel/faults.h"
#include "tests/sim/kernel/heap.h"
#include "tests/sim/kernel/pmu.h"
#include "tests/sim/kernel/require.h"
#include "tests/sim/kernel/schedule.h"

#define BOTH_TIMES (PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING)

enum {
    MAX_READ_WORDS = 16 * 1024 / 8,
    HEADER_WORDS = 3,
    MAX_PMUS = 64,
    MAX_NOTED_READS = 1 << 16,
};

PerfSettings perf_settings;
PerfUse perf_use;
static size_t core_events;

static struct {
    bool on;
    size_t count;
    int fds[MAX_NOTED_READS];
} noted;

static size_t member_count(const Event *leader) {
    size_t count = 0;
    for (; leader; leader = leader->next_member)
        count++;
    return count;
}

static int check_joining(const Event *event) {
    const Event *leader = event->leader;
    /* A group whose CPU went offline takes no new member here; in the kernel it would, and never count. */
    if (leader->leader != leader || !leader->context || event->pinned || event->exclusive)
        return -EINVAL;
    /* An uncore driver moves an event to the CPU that serves its domain. */
    bool same_domain = event->pmu->kind == PMU_UNCORE && pmu_context(event) == leader->context;
    if ((leader->cpu != event->cpu && !same_domain) || leader->cgroup != event->cgroup)
        return -EINVAL;
    if (event->pmu->kind != PMU_SOFTWARE && leader->context->pmu && leader->context->pmu != event->pmu)
        return -EINVAL;
    return HEADER_WORDS + member_count(leader) + 1 > MAX_READ_WORDS ? -E2BIG : 0;
}

static void install(Event *event) {
    Event *leader = event->leader;
    Context *context = pmu_context(event);
    context_sync(context);
    if (leader == event)
        context_append(context, event);
    else {
        context_sync(leader->context);
        /* A software group moves to the PMU of its first hardware member. */
        if (context->pmu && !leader->context->pmu) {
            context_remove(leader->context, leader);
            context_append(context, leader);
        }
        Event *last = leader;
        while (last->next_member)
            last = last->next_member;
        last->next_member = event;
        event->enabled_ns = leader->enabled_ns;
        event->running_ns = leader->running_ns;
    }
    if (leader->state == EVENT_ON)
        context_schedule(leader->context);
}

static int prepare(Event *event, const struct perf_event_attr *attr) {
    if (!event->cpu)
        return -EINVAL;
    if (event->cgroup && event->cgroup->removed)
        return -ENOENT;
    int r = pmu_init_event(event, attr);
    if (r < 0)
        return r;
    if (!event->cpu->online)
        return -ENODEV;
    return event->leader == event ? 0 : check_joining(event);
}

int os_perf_open(struct perf_event_attr *attr, pid_t pid, int cpu, int group_fd, unsigned long flags) {
    if (!simulator_at_work)
        clock_pass(perf_settings.open_cost_ns);
    int errnum = fault_strikes(FAULT_OS);
    if (errnum == 0 && !simulator_at_work)
        errnum = descriptors_exhausted() ? EMFILE : perf_settings.open_errno;
    if (errnum > 0)
        return -errnum;
    /* There are no tasks, so the caller's own thread counts as all of its CPU. */
    REQUIRE(attr->sample_period == 0 && ((flags & PERF_FLAG_PID_CGROUP) || pid <= 0), "only whole CPUs are counted");
    REQUIRE(attr->read_format == (BOTH_TIMES | PERF_FORMAT_GROUP) || attr->read_format == BOTH_TIMES,
            "a count without both of its times cannot be scaled");

    Event *event = own_alloc(sizeof(*event));
    *event = (Event){
        .offset = perf_settings.first_count,
        .state = attr->disabled ? EVENT_OFF : EVENT_ON,
        .read_format = attr->read_format,
        .pinned = attr->pinned,
        .exclusive = attr->exclusive,
        .rival = simulator_at_work,
        .cpu = cpu_find(cpu),
        .cgroup = flags & PERF_FLAG_PID_CGROUP ? descriptor_get(pid)->directory : NULL,
        .leader = group_fd == -1 ? event : descriptor_get(group_fd)->event,
    };
    if (event->cpu && !event->rival) {
        perf_use.opens++;
        perf_use.hardware_opens += attr->type != PERF_TYPE_SOFTWARE && attr->type != PERF_TYPE_TRACEPOINT;
        event->cpu->disturbances++;
        event->glitch_serial = event->cpu->glitch.serial;
    }
    int r = prepare(event, attr);
    if (r < 0) {
        own_free(event);
        return r;
    }
    install(event);
    if (event->pmu->kind == PMU_CORE && core_events++ == 0)
        perf_use.reservations++;
    return descriptor_add((Descriptor){.event = event});
}

uint64_t perf_scale_count(const Event *event, unsigned __int128 count) {
    return (uint64_t)((count >> WEIGHT_BITS) * event->weight >> RATE_BITS);
}

uint64_t perf_event_value(const Event *event) {
    if (event->snapshot)
        return (uint64_t)llround(ldexp((double)event->cpu->occupants[0]->rates[event->signal], -RATE_BITS) * 1e9);
    return event->offset + perf_scale_count(event, event->count);
}

static void apply_glitch(Event *leader, uint64_t *words) {
    const Glitch *glitch = &leader->cpu->glitch;
    leader->glitch_serial = glitch->serial;
    words[1] += glitch->enabled_ns;
    words[2] += glitch->running_ns;
    size_t index = HEADER_WORDS;
    for (Event *event = leader; event; event = event->next_member) {
        words[index++] += glitch->value;
        event->offset += glitch->lasting ? glitch->value : 0;
    }
    if (glitch->lasting) {
        leader->enabled_ns = words[1];
        leader->running_ns = words[2];
    }
}

static ssize_t read_event(const Event *event, void *buffer, size_t size) {
    Event *leader = event->leader;
    if (leader->context)
        context_sync(leader->context);
    if (event->state == EVENT_ERROR)
        return 0;

    static uint64_t words[MAX_READ_WORDS];
    size_t length = HEADER_WORDS;
    words[0] = perf_event_value(event);
    words[1] = leader->enabled_ns;
    words[2] = leader->running_ns;
    if (event->read_format & PERF_FORMAT_GROUP) {
        for (const Event *member = leader; member; member = member->next_member)
            words[length++] = perf_event_value(member);
        words[0] = length - HEADER_WORDS;
        if (leader->glitch_serial != leader->cpu->glitch.serial && !leader->rival)
            apply_glitch(leader, words);
    }
    if (size < length * sizeof(words[0]))
        return -ENOSPC;
    memcpy(buffer, words, length * sizeof(words[0]));
    return (ssize_t)(length * sizeof(words[0]));
}

ssize_t os_perf_read(int fd, void *buffer, size_t size) {
    const Event *event = descriptor_get(fd)->event;
    REQUIRE(event, "descriptor %d is no event", fd);
    int errnum = fault_strikes(FAULT_OS);
    if (errnum > 0)
        return -errnum;
    if (!event->rival) {
        perf_use.reads++;
        event->cpu->disturbances++;
        clock_pass(perf_settings.read_cost_ns);
        if (noted.on && noted.count < MAX_NOTED_READS)
            noted.fds[noted.count++] = fd;
    }
    return read_event(event, buffer, size);
}

void perf_note_reads(void) {
    noted.on = true;
    noted.count = 0;
}

void perf_repeat_reads(void) {
    static uint64_t words[MAX_READ_WORDS];
    noted.on = false;
    for (size_t i = 0; i < noted.count; i++)
        read_event(descriptor_get(noted.fds[i])->event, words, sizeof(words));
}

/* Counters that a group gives up stay empty until the next rotation. */
int os_perf_ioctl(int fd, unsigned long request) {
    Event *event = descriptor_get(fd)->event;
    REQUIRE(event && (request == PERF_EVENT_IOC_ENABLE || request == PERF_EVENT_IOC_DISABLE), "bad ioctl");
    int errnum = fault_strikes(FAULT_OS);
    if (errnum > 0)
        return -errnum;
    Context *context = event->leader->context;
    if (!context)
        return 0;
    context_sync(context);
    if (request == PERF_EVENT_IOC_DISABLE && event->state == EVENT_ON) {
        event->state = EVENT_OFF;
        event->active = 0;
    } else if (request == PERF_EVENT_IOC_ENABLE && event->state != EVENT_ON) {
        event->state = EVENT_ON;
        context_schedule(context);
    }
    return 0;
}

/* perf_group_detach(): each sibling becomes a group of its own, in `context` or in none. */
static void dissolve(Event *leader, Context *context) {
    context_remove(leader->context, leader);
    for (Event *sibling = TAKE(leader->next_member), *next = NULL; sibling; sibling = next) {
        next = TAKE(sibling->next_member);
        sibling->leader = sibling;
        sibling->enabled_ns = leader->enabled_ns - sibling->enabled_ns;
        sibling->running_ns = leader->running_ns - sibling->running_ns;
        sibling->active = leader->active;
        sibling->glitch_serial = leader->glitch_serial;
        if (context)
            context_append(context, sibling);
        /* Intel's top-down metrics cannot live without their leader, and then read as 0 bytes. */
        if (sibling->needs_leader)
            sibling->state = EVENT_ERROR;
    }
}

void perf_release(Event *event) {
    REQUIRE(!event->by_occupant, "a counter was closed in its BPF slot, where the kernel would keep it on the PMU");
    core_events -= event->pmu->kind == PMU_CORE;
    Context *context = event->leader->context;
    if (context)
        context_sync(context);
    if (event->leader != event) {
        Event *before = event->leader;
        while (before->next_member != event)
            before = before->next_member;
        before->next_member = event->next_member;
    } else if (context)
        dissolve(event, context);
    own_free(event);
}

/* __perf_event_exit_context(). An uncore driver moves its events to another CPU of the domain, while there is one. */
void perf_cpu_offline(Cpu *cpu) {
    Context *contexts[MAX_PMUS];
    size_t count = pmu_contexts_of(cpu, contexts, MAX_PMUS);
    bpf_catch_up(cpu);
    cpu->online = false;
    for (size_t i = 0; i < count; i++) {
        if (pmu_context_is_online(contexts[i]))
            continue;
        context_sync(contexts[i]);
        while (contexts[i]->groups) {
            Event *leader = contexts[i]->groups;
            leader->state = MIN(leader->state, EVENT_OFF);
            dissolve(leader, NULL);
        }
        contexts[i]->crowded = 0;
    }
}
