#include "daemon/source/perf/slow-close.h"

#include <string.h>

#include "common/linux/os.h"

typedef struct SlowClose {
    Job job;
    size_t count;
    int fds[GROUP_MAX_EVENTS]; /* Owned. */
} SlowClose;

static bool has_tracepoint(const PlannedGroup *plan) {
    LIST_EACH(slot, plan->slots)
        if (slot.type == PERF_TYPE_TRACEPOINT)
            return true;
    return false;
}

static void close_all(void *userdata) {
    const SlowClose *closing = userdata;
    counter_group_close(closing->fds, closing->count);
}

void close_without_waiting(Worker *worker, const PlannedGroup *plan, const int *fds) {
    SlowClose *closing = has_tracepoint(plan) ? malloc(sizeof(*closing)) : NULL;
    if (!closing) {
        counter_group_close(fds, plan->slots.count);
        return;
    }
    os_perf_ioctl(fds[0], PERF_EVENT_IOC_DISABLE);
    *closing = (SlowClose){.job = {close_all, free, closing, NULL}, .count = plan->slots.count};
    memcpy(closing->fds, fds, closing->count * sizeof(*fds));
    worker_submit(worker, &closing->job);
}
