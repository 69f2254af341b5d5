#include "daemon/runtime/ticker.h"

#include <errno.h>
#include <stdbool.h>
#include <sys/epoll.h>
#include <sys/timerfd.h>

#include "common/base/macros.h"
#include "common/linux/os.h"

struct Ticker {
    sd_event_source *source; /* NULL once it runs the loop. */
    uint64_t deadline_ns;
    void (*wake)(void *userdata);
    void *userdata;
};

DEFINE_CLEANUP(Ticker *, ticker_free);

static int on_time(UNUSED sd_event_source *source, UNUSED uint64_t usec, void *userdata) {
    Ticker *ticker = userdata;
    ticker->deadline_ns = UINT64_MAX;
    sd_event_source_set_time(ticker->source, UINT64_MAX);
    ticker->wake(ticker->userdata);
    return 0;
}

int ticker_new(sd_event *loop, void (*wake)(void *userdata), void *userdata, Ticker **ret) {
    const uint64_t accuracy_us = 1; /* 0 would mean 250 ms. */
    CLEANUP(ticker_free) Ticker *ticker = malloc(sizeof(*ticker));
    if (!ticker)
        return -ENOMEM;
    *ticker = (Ticker){.deadline_ns = UINT64_MAX, .wake = wake, .userdata = userdata};
    int r = sd_event_add_time(loop, &ticker->source, CLOCK_BOOTTIME, UINT64_MAX, accuracy_us, on_time, ticker);
    if (r >= 0)
        r = sd_event_source_set_priority(ticker->source, SD_EVENT_PRIORITY_IMPORTANT);
    if (r >= 0)
        r = sd_event_source_set_enabled(ticker->source, SD_EVENT_ON);
    if (r < 0)
        return r;
    *ret = TAKE(ticker);
    return 0;
}

/* Never 0, which would turn a timer off. */
static uint64_t since_boot_ns(uint64_t time_ns) {
    return MAX(time_ns, CLOCK_ORIGIN_NS + 1) - CLOCK_ORIGIN_NS;
}

void ticker_schedule(Ticker *ticker, uint64_t deadline_ns) {
    ticker->deadline_ns = deadline_ns;
    if (ticker->source)
        sd_event_source_set_time(ticker->source, since_boot_ns(deadline_ns) / NS_PER_US + 1);
}

/* What the daemon sleeps on: the timer, and the loop's own descriptor. */
typedef struct Sleeper {
    int epoll_fd, timer_fd; /* Owned. */
    uint64_t armed_ns;      /* 0 once the timer has fired. */
} Sleeper;

static void sleeper_done_cleanup(const Sleeper *sleeper) {
    close_cleanup(&sleeper->epoll_fd);
    close_cleanup(&sleeper->timer_fd);
}

static int watch(const Sleeper *sleeper, int fd) {
    struct epoll_event event = {.events = EPOLLIN, .data.fd = fd};
    return fd < 0 || epoll_ctl(sleeper->epoll_fd, EPOLL_CTL_ADD, fd, &event) < 0 ? -errno : 0;
}

/* Setting the timer also clears it, so it is never read. */
static int arm(Sleeper *sleeper, uint64_t deadline_ns) {
    if (sleeper->armed_ns == deadline_ns && deadline_ns != 0)
        return 0;
    uint64_t time_ns = since_boot_ns(deadline_ns);
    const struct itimerspec time = {.it_value = {(time_t)(time_ns / NS_PER_SECOND), (long)(time_ns % NS_PER_SECOND)}};
    sleeper->armed_ns = deadline_ns;
    return timerfd_settime(sleeper->timer_fd, TFD_TIMER_ABSTIME, &time, NULL) < 0 ? -errno : 0;
}

static void wake_if_due(Ticker *ticker) {
    if (os_now_ns() < ticker->deadline_ns)
        return;
    ticker->deadline_ns = UINT64_MAX;
    ticker->wake(ticker->userdata);
}

static int tick_until_the_loop_has_work(Ticker *ticker, Sleeper *sleeper) {
    for (bool has_work = false; !has_work;) {
        struct epoll_event events[2];
        int r = arm(sleeper, ticker->deadline_ns);
        if (r < 0)
            return r;
        int count = epoll_wait(sleeper->epoll_fd, events, ELEMENTS(events), -1);
        if (count < 0 && errno != EINTR)
            return -errno;
        for (int i = 0; i < count; i++) {
            if (events[i].data.fd == sleeper->timer_fd)
                sleeper->armed_ns = 0;
            else
                has_work = true;
        }
        wake_if_due(ticker);
    }
    return 0;
}

int ticker_run_loop(Ticker *ticker, sd_event *loop) {
    CLEANUP(sleeper_done) Sleeper sleeper = {.epoll_fd = epoll_create1(EPOLL_CLOEXEC), .timer_fd = -1};
    if (sleeper.epoll_fd < 0)
        return -errno;
    sleeper.timer_fd = timerfd_create(CLOCK_BOOTTIME, TFD_CLOEXEC);
    int r = watch(&sleeper, sleeper.timer_fd);
    if (r >= 0)
        r = watch(&sleeper, sd_event_get_fd(loop));
    ticker->source = sd_event_source_disable_unref(ticker->source);

    while (r >= 0 && sd_event_get_state(loop) != SD_EVENT_FINISHED) {
        wake_if_due(ticker);
        r = sd_event_prepare(loop);
        if (r == 0 && (r = tick_until_the_loop_has_work(ticker, &sleeper)) >= 0)
            r = sd_event_wait(loop, 0);
        if (r > 0)
            r = sd_event_dispatch(loop);
    }
    if (r >= 0)
        sd_event_get_exit_code(loop, &r);
    return r;
}

void ticker_free(Ticker *ticker) {
    if (!ticker)
        return;
    sd_event_source_disable_unref(ticker->source);
    free(ticker);
}
