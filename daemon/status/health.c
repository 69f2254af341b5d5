#include "daemon/status/health.h"

#include <math.h>

#include "common/base/text.h"

/* Time enough for every group to have had a turn. */
#define FIRST_TURN_NS (300 * NS_PER_MS)

const char *state_name(State state) {
    static const char *const names[] = {"counting", "multiplexed", "starved", "paused", "unsupported", "denied"};
    return names[state];
}

static bool is_starved(const Counter *counter) {
    const Scaler *scaler = &counter->scaler;
    return counter->phase == PHASE_RESTING || counter->phase == PHASE_EVICTED || scaler->starved ||
           (scaler->running_ns == 0 && scaler->carried_ns > FIRST_TURN_NS);
}

static void add_meter(Health *health, const Sampler *sampler, const Meter *meter, const PlannedGroup *plan) {
    const Group *group = meter_group(meter, plan);
    for (size_t i = 0; i < ELEMENTS(group->bank.recent); i++) {
        health->recent.enabled_ns += group->bank.recent[i].enabled_ns;
        health->recent.running_ns += group->bank.recent[i].running_ns;
    }
    for (size_t i = 0; i < group->site_count; i++) {
        const Counter *counter = &group->bank.counters[i];
        const Site *site = &sites_for(&sampler->sites, plan->scope)->items[i];
        if (!counter->belongs || !site->wanted || !site->online)
            continue;
        health->places++;
        if (is_starved(counter))
            health->starved_places++;
        else if (counter->phase == PHASE_COUNTING)
            health->counting_places++;
        else if (counter->error)
            health->error = counter->error;
    }
}

static void add_group(Health *health, const Sampler *sampler, const PlannedGroup *plan) {
    health->plan = plan;
    if (plan->scope != SCOPE_CGROUP) {
        add_meter(health, sampler, sampler->machine, plan);
        return;
    }
    CGROUPS_EACH(cgroup, &sampler->cgroups)
        if (!cgroup_is_gone(cgroup))
            add_meter(health, sampler, cgroup->meter, plan);
}

double health_coverage(const Health *health) {
    const GroupTimes *recent = &health->recent;
    return recent->enabled_ns > 0 ? (double)recent->running_ns / (double)recent->enabled_ns : NAN;
}

static State judge(const Health *health, const Sampler *sampler) {
    if (sampler->paused)
        return STATE_PAUSED;
    if (health->counting_places > 0)
        return health->plan->has_hardware && health_coverage(health) < 0.999 ? STATE_MULTIPLEXED : STATE_COUNTING;
    if (health->places == 0 && health->plan->scope == SCOPE_CGROUP)
        return sampler->setup->cgroup_root.path ? STATE_COUNTING : STATE_UNSUPPORTED;
    return errno_is_denial(health->error) ? STATE_DENIED : STATE_STARVED;
}

Health health_of_group(const Sampler *sampler, const PlannedGroup *plan) {
    Health health = {.plan = plan};
    if (plan->slots.count == 0) {
        health.state = state_of_missing(plan->members.items[0].code);
        return health;
    }
    add_group(&health, sampler, plan);
    health.state = judge(&health, sampler);
    return health;
}

Health health_of_event(const Sampler *sampler, const WantedEvent *wanted) {
    Health health = {0};
    if (!wanted->series) {
        health.state = state_of_missing(event_missing_everywhere(&wanted->event));
        return health;
    }
    LIST_EACH(plan, wanted->series->sources)
        add_group(&health, sampler, plan);
    health.state = health.plan ? judge(&health, sampler) : STATE_STARVED;
    return health;
}

bool health_reason(const Health *health, Error *ret) {
    if (!health->plan || health->plan->slots.count == 0)
        return false;
    if (health->state == STATE_PAUSED)
        error_format(ret, 0, "paused; 'pmctl resume' ends that");
    else if (health->state == STATE_UNSUPPORTED)
        error_format(ret, 0, "this host's cgroups cannot be counted");
    else if (health->error == -EMFILE)
        error_format(ret, 0, "open in only %zu of %zu places: out of descriptors; raise LimitNOFILE or 'ulimit -Hn'",
                     health->counting_places, health->places);
    else if (health->error)
        error_format(ret, health->error, "open in only %zu of %zu places: %m; 'pmctl doctor' may tell why",
                     health->counting_places, health->places);
    else if (health->starved_places > 0)
        error_format(ret, 0, "no free counters in %zu of %zu places; 'pmctl doctor' lists who holds them%s",
                     health->starved_places, health->places,
                     health->plan->written ? "" : ", and 'pmctl reload' plans around them");
    else if (health->state == STATE_STARVED)
        error_format(ret, 0, health->places == 0 ? "none of its CPUs is online" : "it is being opened");
    else if (health->state == STATE_MULTIPLEXED)
        error_format(ret, 0, "it takes turns with other groups or programs, so its counts are estimates");
    else
        return false;
    return true;
}
