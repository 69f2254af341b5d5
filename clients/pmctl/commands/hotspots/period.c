#include "clients/pmctl/commands/hotspots/period.h"

#include <stdbool.h>

enum {
    /* Enough to know each share within one point. */
    WANTED_SAMPLES = 10000,
    LOWEST_AIM = 100,
    HIGHEST_AIM = 4000,
    /* So many times the aim is a flood, once a second's worth of samples has come on top. */
    FLOOD_FACTOR = 4,
};

static const double LONGEST_PERIOD = 1e11;

double period_aim(uint64_t duration_ns) {
    double aim = (double)WANTED_SAMPLES * NS_PER_SECOND / (double)duration_ns;
    return MAX(MIN(aim, HIGHEST_AIM), LOWEST_AIM);
}

static bool has_divisor(uint64_t number) {
    for (uint64_t divisor = 2; divisor * divisor <= number; divisor++)
        if (number % divisor == 0)
            return true;
    return false;
}

uint64_t period_for(double events_per_second, double aim, uint64_t shortest) {
    uint64_t period = MAX((uint64_t)MIN(events_per_second / aim, LONGEST_PERIOD), shortest);
    while (has_divisor(period))
        period++;
    return period;
}

FloodGuard flood_guard_start(double aim, uint64_t now_ns) {
    return (FloodGuard){.aim = aim, .allowance = aim, .checked_ns = now_ns};
}

uint64_t flood_guard_check(FloodGuard *guard, uint64_t period, uint64_t samples, uint64_t now_ns) {
    double seconds = (double)MAX(now_ns - guard->checked_ns, 1) / NS_PER_SECOND;
    guard->checked_ns = now_ns;
    guard->allowance = MIN(guard->allowance + seconds * FLOOD_FACTOR * guard->aim - (double)samples, guard->aim);
    if (guard->allowance >= 0)
        return period;
    guard->allowance = guard->aim;
    return period_for((double)samples * (double)period / seconds, guard->aim, period);
}
