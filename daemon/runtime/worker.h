#pragma once

/* A thread for work that may block, so that the loop and its ticks never do. Jobs run one at a time, in their order.
 * It is part of the os seam: a test that links its own clock links its own worker. */

#include <systemd/sd-event.h>

#include "common/base/macros.h"

/* Its owner keeps it in place, and keeps off what `run` uses, until `done` has been called. */
typedef struct Job {
    void (*run)(void *userdata);  /* On the worker's thread. */
    void (*done)(void *userdata); /* Afterwards, on the loop. It may submit the job again, or free it. */
    void *userdata;
    struct Job *next;
} Job;

typedef struct Worker Worker;

/* The thread has the privileges and blocked signals that this one has now. */
int worker_new(sd_event *loop, Worker **ret);
void worker_submit(Worker *worker, Job *job);
/* Waits until every job is done, also those that are submitted meanwhile. */
void worker_drain(Worker *worker);
/* The same, but it gives up after so long, and leaves the rest to the loop. */
void worker_drain_within(Worker *worker, uint64_t patience_ns);
/* Drains it first. */
void worker_free(Worker *worker);
DEFINE_CLEANUP(Worker *, worker_free);
