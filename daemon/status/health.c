#include "daemon/status/health.h"

#include <math.h>

#include "common/base/text.h"

const char *state_name(State state) {
    static const char *const names[] = {"counting", "multiplexed", "starved", "paused", "unsupported", "denied"};
    return names[state];
}

static void add_group(Health *health, const Status *status, const PlannedGroup *plan) {
    const CounterCensus *own = &status_of_group(status, plan)->counters;
    CounterCensus *sum = &health->counters;
    health->plan = plan;
    group_times_add(&sum->recent, own->recent.enabled_ns, own->recent.running_ns);
    sum->wanted += own->wanted;
    sum->counting += own->counting;
    sum->starved += own->starved;
    if (own->error)
        sum->error = own->error;
}

double health_coverage(const Health *health) {
    const GroupTimes *recent = &health->counters.recent;
    return recent->enabled_ns > 0 ? (double)recent->running_ns / (double)recent->enabled_ns : NAN;
}

static State judge(const Health *health, const Status *status) {
    if (status->paused)
        return STATE_PAUSED;
    if (health->counters.counting > 0)
        return health->plan->has_hardware && is_estimate(health_coverage(health)) ? STATE_MULTIPLEXED : STATE_COUNTING;
    if (health->counters.wanted == 0 && health->plan->scope == SCOPE_CGROUP)
        return status->setup->cgroup_root.path ? STATE_COUNTING : STATE_UNSUPPORTED;
    return errno_is_denial(health->counters.error) ? STATE_DENIED : STATE_STARVED;
}

/* With BPF a group of [cgroups] is not opened, and fares as the machine's counters of its first event do. */
static Health health_of_stand_in(const Status *status, const PlannedGroup *plan) {
    LIST_EACH(member, plan->members) {
        const WantedEvent *twin = layout_event(&status->setup->per_cgroup, member.wanted->event.name);
        if (!member.code->missing && twin && status->setup->cgroup_root.path)
            return health_of_event(status, twin);
    }
    return (Health){.plan = plan, .state = STATE_UNSUPPORTED};
}

Health health_of_group(const Status *status, const PlannedGroup *plan) {
    Health health = {.plan = plan};
    if (plan->slots.count == 0) {
        health.state = state_of_missing(plan->members.items[0].code);
        return health;
    }
    if (plan->scope == SCOPE_CGROUP && status->setup->attribution.mode == ATTRIBUTION_BPF)
        return health_of_stand_in(status, plan);
    add_group(&health, status, plan);
    health.state = judge(&health, status);
    return health;
}

Health health_of_event(const Status *status, const WantedEvent *wanted) {
    Health health = {0};
    if (!wanted->series) {
        health.state = state_of_missing(event_missing_everywhere(&wanted->event));
        return health;
    }
    LIST_EACH(plan, wanted->series->sources)
        add_group(&health, status, plan);
    health.state = health.plan ? judge(&health, status) : STATE_STARVED;
    return health;
}

static Message describe_failed_opens(const CounterCensus *counters) {
    Message cause = message_printf("%s; 'pmctl doctor' may tell why", strerror(-counters->error));
    if (counters->error == -EMFILE)
        cause = message_printf("out of descriptors; raise LimitNOFILE or 'ulimit -Hn'");
    else if (counters->error == -ETIMEDOUT)
        cause = message_printf("the process pmud-opener does not answer; it may be stopped");
    return message_printf("open in only %zu of %zu places: %s", counters->counting, counters->wanted, cause.text);
}

bool health_reason(const Health *health, Message *ret) {
    const CounterCensus *counters = &health->counters;
    if (!health->plan || health->plan->slots.count == 0)
        return false;
    if (health->state == STATE_PAUSED)
        *ret = message_printf("paused; 'pmctl resume' ends that");
    else if (health->state == STATE_UNSUPPORTED)
        *ret = message_printf("this host's cgroups cannot be counted");
    else if (counters->error)
        *ret = describe_failed_opens(counters);
    else if (counters->starved > 0)
        *ret = message_printf("no free counters in %zu of %zu places; 'pmctl doctor' lists who holds them%s",
                              counters->starved, counters->wanted,
                              health->plan->written ? "" : ", and 'pmctl reload' plans around them");
    else if (health->state == STATE_STARVED)
        *ret = message_printf(counters->wanted == 0 ? "none of its CPUs is online" : "it is being opened");
    else if (health->state == STATE_MULTIPLEXED)
        *ret = message_printf("it takes turns with other groups or programs, so its counts are estimates");
    else
        return false;
    return true;
}
