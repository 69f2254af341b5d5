#include "daemon/runtime/ticker.h"

#include <errno.h>

#include "common/base/macros.h"
#include "common/linux/os.h"

struct Ticker {
    sd_event_source *source;
    void (*wake)(void *userdata);
    void *userdata;
};

DEFINE_CLEANUP(Ticker *, ticker_free);

static int on_time(UNUSED sd_event_source *source, UNUSED uint64_t usec, void *userdata) {
    const Ticker *ticker = userdata;
    sd_event_source_set_time(ticker->source, UINT64_MAX);
    ticker->wake(ticker->userdata);
    return 0;
}

int ticker_new(sd_event *loop, void (*wake)(void *userdata), void *userdata, Ticker **ret) {
    const uint64_t accuracy_us = 1; /* 0 would mean 250 ms. */
    CLEANUP(ticker_free) Ticker *ticker = malloc(sizeof(*ticker));
    if (!ticker)
        return -ENOMEM;
    *ticker = (Ticker){.wake = wake, .userdata = userdata};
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

void ticker_schedule(Ticker *ticker, uint64_t deadline_ns) {
    uint64_t since_boot_ns = MAX(deadline_ns, CLOCK_ORIGIN_NS) - CLOCK_ORIGIN_NS;
    sd_event_source_set_time(ticker->source, since_boot_ns / NS_PER_US + 1);
}

void ticker_free(Ticker *ticker) {
    if (!ticker)
        return;
    sd_event_source_disable_unref(ticker->source);
    free(ticker);
}
