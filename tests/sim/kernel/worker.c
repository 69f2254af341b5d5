/* A worker without its thread, as the simulated kernel is not safe for two. A job runs on the loop, and whenever it
 * lets virtual time pass, the tickers that fall due are woken there and then, as they would be beside a thread. */

#include "daemon/runtime/worker.h"

#include <errno.h>

#include "tests/sim/kernel/clock.h"

struct Worker {
    sd_event_source *source;
    Job *first;
};

static void run_next(Worker *worker) {
    Job *job = worker->first;
    worker->first = job->next;
    sd_event_source_set_enabled(worker->source, worker->first ? SD_EVENT_ON : SD_EVENT_OFF);
    clock_run_beside_tickers(job->run, job->userdata);
    job->done(job->userdata);
}

static int on_turn(UNUSED sd_event_source *source, void *worker) {
    run_next(worker);
    return 0;
}

int worker_new(sd_event *loop, Worker **ret) {
    CLEANUP(worker_free) Worker *worker = calloc(1, sizeof(*worker));
    if (!worker)
        return -ENOMEM;
    int r = sd_event_add_defer(loop, &worker->source, on_turn, worker);
    if (r < 0)
        return r;
    sd_event_source_set_enabled(worker->source, SD_EVENT_OFF);
    *ret = TAKE(worker);
    return 0;
}

void worker_submit(Worker *worker, Job *job) {
    Job **link = &worker->first;
    while (*link)
        link = &(*link)->next;
    job->next = NULL;
    *link = job;
    sd_event_source_set_enabled(worker->source, SD_EVENT_ON);
}

void worker_drain(Worker *worker) {
    while (worker && worker->first)
        run_next(worker);
}

void worker_drain_within(Worker *worker, UNUSED uint64_t patience_ns) {
    worker_drain(worker);
}

void worker_free(Worker *worker) {
    if (!worker)
        return;
    worker_drain(worker);
    sd_event_source_disable_unref(worker->source);
    free(worker);
}
