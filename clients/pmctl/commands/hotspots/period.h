#pragma once

/* How many events make one sample.
 *
 * The period is fixed, as the kernel's frequency mode is too slow to follow a burst. It comes from a rate that was
 * measured before, so a sudden load can flood the machine with samples. Only then is it raised, and never lowered. */

#include "common/base/macros.h"

/* Samples per second for a run of that length. */
double period_aim(uint64_t duration_ns);
/* A prime, so that it does not fall into step with a loop. */
uint64_t period_for(double events_per_second, double aim, uint64_t shortest);

typedef struct FloodGuard {
    double aim;
    double allowance; /* Samples that may still come before it is a flood. */
    uint64_t checked_ns;
} FloodGuard;

FloodGuard flood_guard_start(double aim, uint64_t now_ns);
/* `samples` have come since the last check. Gives the period to go on with. */
uint64_t flood_guard_check(FloodGuard *guard, uint64_t period, uint64_t samples, uint64_t now_ns);
