#pragma once

/* A timer. All that the daemon does by the clock goes through one of these. It is the other half of the os seam: a test
 * that links its own clock links its own ticker. */

#include <stdint.h>
#include <systemd/sd-event.h>

typedef struct Ticker Ticker;

/* `wake` runs once os_now_ns() has reached the deadline, and schedules the next one. None is set at first. */
int ticker_new(sd_event *loop, void (*wake)(void *userdata), void *userdata, Ticker **ret);
/* Replaces the deadline. */
void ticker_schedule(Ticker *ticker, uint64_t deadline_ns);
/* In place of sd_event_loop(). This one ticker then wakes without a turn of the loop, which would cost as much as a
 * sweep of a small machine. So its `wake` can give the loop work only through a descriptor, as a worker does. */
int ticker_run_loop(Ticker *ticker, sd_event *loop);
void ticker_free(Ticker *ticker);
