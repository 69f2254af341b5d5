#pragma once

/* perf_event_open() and what follows it, behind os_perf_open(), os_perf_read() and os_perf_ioctl(). */

#include "tests/sim/kernel/model.h"

typedef struct PerfSettings {
    /* What each of the program's opens fails with, or 0. */
    int open_errno;
    /* Virtual time that one read takes, and one open. */
    uint64_t read_cost_ns;
    uint64_t open_cost_ns;
    /* What a new event's count starts from. The real kernel's starts from 0, and takes years to get near 2^64. */
    uint64_t first_count;
} PerfSettings;

typedef struct PerfUse {
    uint64_t opens, hardware_opens, reads;
    /* x86_reserve_hardware(): how often a core event was opened while the machine had none. */
    uint64_t reservations;
} PerfUse;

extern PerfSettings perf_settings;
extern PerfUse perf_use;

/* From the model's fixed point to events. */
uint64_t perf_scale_count(const Event *event, unsigned __int128 count);
/* What a read of it gives, as of its context's last sync. */
uint64_t perf_event_value(const Event *event);
void perf_release(Event *event);
void perf_cpu_offline(Cpu *cpu);

/* Notes the program's reads from now on. perf_repeat_reads() makes them again, and stops noting. */
void perf_note_reads(void);
void perf_repeat_reads(void);
