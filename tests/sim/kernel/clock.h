#pragma once

/* Virtual time. It stands still until told to pass, or until clock_flow(). */

#include <stdbool.h>
#include <stdint.h>

/* The clock of perf's times and of the workload. Unlike os_now_ns(), it does not run during a suspend. */
uint64_t clock_kernel_ns(void);
void clock_pass(uint64_t duration_ns);
void clock_suspend(uint64_t duration_ns);
void clock_step_wall(int64_t step_ns);

/* From now on, time also passes as the real clock's does. */
void clock_flow(void);
bool clock_flows(void);
uint64_t clock_real_ns(void);

typedef struct ClockTickers {
    uint64_t (*due_ns)(void); /* The earliest deadline. */
    void (*wake)(void);       /* The ticker that has it. */
} ClockTickers;

void clock_set_tickers(ClockTickers tickers);
/* Time that passes in the job is no time taken from the tickers: each is woken when it is due. */
void clock_run_beside_tickers(void (*job)(void *userdata), void *userdata);
