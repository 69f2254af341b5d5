#include "daemon/runtime/worker.h"

#include <errno.h>
#include <poll.h>
#include <pthread.h>
#include <stdbool.h>
#include <sys/eventfd.h>

#include "common/linux/os.h"

#define STACK_BYTES ((size_t)1 << 20)

typedef struct JobQueue {
    Job *first;
    Job *last;
} JobQueue;

struct Worker {
    sd_event_source *source;
    int finished_fd; /* Owned. Readable when `finished` may have a job. */
    pthread_t thread;
    bool has_thread;
    size_t unfinished; /* Jobs whose `done` is still to be called. */

    /* The lock guards these, and `changed` tells of any change to them. */
    pthread_mutex_t lock;
    pthread_cond_t changed;
    JobQueue waiting;
    JobQueue finished;
    bool is_stopping;
};

static void push(Worker *worker, JobQueue *queue, Job *job) {
    pthread_mutex_lock(&worker->lock);
    job->next = NULL;
    *(queue->first ? &queue->last->next : &queue->first) = job;
    queue->last = job;
    pthread_cond_broadcast(&worker->changed);
    pthread_mutex_unlock(&worker->lock);
}

/* NULL when the queue is empty and stays so, or with `waits` unset when it is empty now. */
static Job *pop(Worker *worker, JobQueue *queue, bool waits) {
    pthread_mutex_lock(&worker->lock);
    while (waits && !queue->first && !worker->is_stopping)
        pthread_cond_wait(&worker->changed, &worker->lock);
    Job *job = queue->first;
    if (job)
        queue->first = job->next;
    pthread_mutex_unlock(&worker->lock);
    return job;
}

static void *run_jobs(void *userdata) {
    Worker *worker = userdata;
    for (Job *job; (job = pop(worker, &worker->waiting, true));) {
        job->run(job->userdata);
        push(worker, &worker->finished, job);
        eventfd_write(worker->finished_fd, 1);
    }
    return NULL;
}

static void finish(Worker *worker, Job *job) {
    worker->unfinished--;
    job->done(job->userdata);
}

static int on_finished(UNUSED sd_event_source *source, int fd, UNUSED uint32_t ready, void *userdata) {
    Worker *worker = userdata;
    eventfd_t count;
    eventfd_read(fd, &count);
    for (Job *job; (job = pop(worker, &worker->finished, false));)
        finish(worker, job);
    return 0;
}

static int start_thread(Worker *worker) {
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, STACK_BYTES);
    int errnum = pthread_create(&worker->thread, &attributes, run_jobs, worker);
    pthread_attr_destroy(&attributes);
    worker->has_thread = errnum == 0;
    return -errnum;
}

int worker_new(sd_event *loop, Worker **ret) {
    CLEANUP(worker_free) Worker *worker = malloc(sizeof(*worker));
    if (!worker)
        return -ENOMEM;
    *worker = (Worker){.finished_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK),
                       .lock = PTHREAD_MUTEX_INITIALIZER,
                       .changed = PTHREAD_COND_INITIALIZER};
    if (worker->finished_fd < 0)
        return -errno;
    int r = sd_event_add_io(loop, &worker->source, worker->finished_fd, EPOLLIN, on_finished, worker);
    if (r >= 0)
        r = start_thread(worker);
    if (r >= 0)
        *ret = TAKE(worker);
    return r;
}

void worker_submit(Worker *worker, Job *job) {
    worker->unfinished++;
    push(worker, &worker->waiting, job);
}

void worker_drain(Worker *worker) {
    while (worker && worker->unfinished > 0)
        finish(worker, pop(worker, &worker->finished, true));
}

void worker_drain_within(Worker *worker, uint64_t patience_ns) {
    struct pollfd finished = {.fd = worker->finished_fd, .events = POLLIN};
    uint64_t until_ns = os_now_ns() + patience_ns;
    for (uint64_t now_ns; worker->unfinished > 0 && (now_ns = os_now_ns()) < until_ns;)
        if (poll(&finished, 1, (int)((until_ns - now_ns) / NS_PER_MS) + 1) > 0)
            on_finished(NULL, worker->finished_fd, 0, worker);
}

void worker_free(Worker *worker) {
    if (!worker)
        return;
    worker_drain(worker);
    pthread_mutex_lock(&worker->lock);
    worker->is_stopping = true;
    pthread_cond_broadcast(&worker->changed);
    pthread_mutex_unlock(&worker->lock);
    if (worker->has_thread)
        pthread_join(worker->thread, NULL);
    sd_event_source_disable_unref(worker->source);
    close_cleanup(&worker->finished_fd);
    free(worker);
}
