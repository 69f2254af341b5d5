#include "tests/sim/kernel/clock.h"

#include <time.h>

#include "common/base/macros.h"
#include "common/linux/os.h"

static uint64_t passed_ns;
static uint64_t suspended_ns;
static uint64_t wall_offset_ns;
static uint64_t flowing_since_ns;
static ClockTickers tickers;
static bool job_is_running;

uint64_t clock_real_ns(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (uint64_t)now.tv_sec * NS_PER_SECOND + (uint64_t)now.tv_nsec;
}

bool clock_flows(void) {
    return flowing_since_ns != 0;
}

void clock_flow(void) {
    if (!clock_flows())
        flowing_since_ns = clock_real_ns();
}

uint64_t clock_kernel_ns(void) {
    return passed_ns + (clock_flows() ? clock_real_ns() - flowing_since_ns : 0);
}

void clock_pass(uint64_t duration_ns) {
    uint64_t end_ns = os_now_ns() + duration_ns;
    void (*const wake)(void) = job_is_running ? tickers.wake : NULL;
    if (wake) {
        job_is_running = false;
        for (uint64_t due_ns; (due_ns = tickers.due_ns()) <= end_ns; wake())
            passed_ns += due_ns - MIN(os_now_ns(), due_ns);
        job_is_running = true;
    }
    passed_ns += end_ns - MIN(os_now_ns(), end_ns);
}

void clock_set_tickers(ClockTickers new_tickers) {
    tickers = new_tickers;
}

void clock_run_beside_tickers(void (*job)(void *userdata), void *userdata) {
    job_is_running = true;
    job(userdata);
    job_is_running = false;
}

void clock_suspend(uint64_t duration_ns) {
    suspended_ns += duration_ns;
}

void clock_step_wall(int64_t step_ns) {
    wall_offset_ns += (uint64_t)step_ns;
}

uint64_t os_now_ns(void) {
    return CLOCK_ORIGIN_NS + clock_kernel_ns() + suspended_ns;
}

int64_t os_suspended_ns(void) {
    return (int64_t)suspended_ns;
}

uint64_t os_wall_ns(void) {
    return os_now_ns() - CLOCK_ORIGIN_NS + wall_offset_ns;
}

void os_sleep_ns(uint64_t duration_ns) {
    clock_pass(duration_ns);
}
