#include "daemon/plan/trial.h"

#include <assert.h>
#include <string.h>

#include "common/linux/open-failure.h"
#include "common/linux/topology.h"

static bool went_offline(int cpu) {
    CpuList online;
    return online_cpus_read(&online, &(Error){0}) < 0 || !cpu_list_has(&online, cpu);
}

/* `r` is the result of the open, or else of the read. */
static Outcome outcome_of(int r) {
    if (r >= 0)
        return OUTCOME_RUNS;
    return r == -EBUSY ? OUTCOME_NO_ROOM : OUTCOME_REFUSED;
}

static int run(const Access *access, const Domain *domain, const Encoding *slots, size_t count, bool exclusive,
               Trial *ret, Error *error) {
    *ret = (Trial){.outcome = OUTCOME_UNTRIED};
    if (domain->trial_cpu < 0)
        return 0;

    assert(count > 0 && count <= GROUP_MAX_EVENTS);
    GroupRequest request = {
        .cpu = domain->trial_cpu, .cgroup_fd = -1, .pinned = true, .exclusive = exclusive, .count = count};
    memcpy(request.events, slots, count * sizeof(*slots));
    int r = access->open_group(&request, ret->fds, &ret->refused);
    if (r >= 0) {
        GroupReading reading;
        ret->fd_count = count;
        r = counter_group_read(ret->fds[0], count, &reading);
        if (r < 0)
            trial_done(ret);
        if (r < 0 && r != -EBUSY)
            return error_set(error, EIO, "cannot read a trial group on CPU %d: %s", request.cpu, strerror(-r));
    }
    if (r == -ENODEV && went_offline(request.cpu))
        return error_set(error, EAGAIN, "CPU %d went offline during the trials of the groups; try again", request.cpu);
    if (r < 0 && !errno_is_verdict(r))
        return error_set(error, r, "cannot open a trial group on CPU %d: %m", request.cpu);
    ret->outcome = outcome_of(r);
    ret->refusal = r;
    return 0;
}

int trial_run(const Access *access, const Domain *domain, const Encoding *slots, size_t count, Trial *ret,
              Error *error) {
    return run(access, domain, slots, count, false, ret, error);
}

int trial_run_exclusive(const Access *access, const Domain *domain, const Encoding *slots, size_t count, Trial *ret,
                        Error *error) {
    return run(access, domain, slots, count, true, ret, error);
}

void trial_done(Trial *trial) {
    counter_group_close(trial->fds, trial->fd_count);
    trial->fd_count = 0;
}
