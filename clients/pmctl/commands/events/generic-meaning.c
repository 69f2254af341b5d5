#include "clients/pmctl/commands/events/generic-meaning.h"

#include <linux/perf_event.h>

#include "common/events/event-generic.h"

static const char *const HARDWARE[] = {
    [PERF_COUNT_HW_CPU_CYCLES] = "Core cycles while not halted, at the current frequency",
    [PERF_COUNT_HW_INSTRUCTIONS] = "Instructions that retired",
    [PERF_COUNT_HW_CACHE_REFERENCES] = "Accesses to a cache; the level differs by vendor",
    [PERF_COUNT_HW_CACHE_MISSES] = "Misses of a cache; the level differs by vendor",
    [PERF_COUNT_HW_BRANCH_INSTRUCTIONS] = "Branch instructions",
    [PERF_COUNT_HW_BRANCH_MISSES] = "Mispredicted branches",
    [PERF_COUNT_HW_BUS_CYCLES] = "Cycles of the bus or crystal clock",
    [PERF_COUNT_HW_STALLED_CYCLES_FRONTEND] = "Cycles in which the front end supplied nothing",
    [PERF_COUNT_HW_STALLED_CYCLES_BACKEND] = "Cycles in which the back end took nothing",
    [PERF_COUNT_HW_REF_CPU_CYCLES] = "Cycles while not halted, at a fixed frequency",
};

static const char *const SOFTWARE[] = {
    [PERF_COUNT_SW_CPU_CLOCK] = "Time that passed on the CPU, idle or not",
    [PERF_COUNT_SW_TASK_CLOCK] = "Time that the counted task ran",
    [PERF_COUNT_SW_PAGE_FAULTS] = "Page faults of every kind",
    [PERF_COUNT_SW_CONTEXT_SWITCHES] = "Switches from one task to another",
    [PERF_COUNT_SW_CPU_MIGRATIONS] = "Tasks that moved to another CPU",
    [PERF_COUNT_SW_PAGE_FAULTS_MIN] = "Page faults served from memory",
    [PERF_COUNT_SW_PAGE_FAULTS_MAJ] = "Page faults that had to wait for I/O",
    [PERF_COUNT_SW_ALIGNMENT_FAULTS] = "Unaligned accesses that the kernel fixed; none on x86",
    [PERF_COUNT_SW_EMULATION_FAULTS] = "Instructions that the kernel emulated",
    [PERF_COUNT_SW_CGROUP_SWITCHES] = "Switches between tasks of different cgroups",
};

static const char *const CACHES[] = {
    "the L1 data cache",   "the L1 instruction cache", "the last-level cache",    "the data TLB",
    "the instruction TLB", "the branch predictor",     "the local node's memory",
};
static const char *const OPERATIONS[] = {"Reads", "Writes", "Prefetches"};

typedef struct Caveat {
    const char *event;
    const char *cpu_set;
    const char *text;
} Caveat;

/* From the maps in Linux 6.12: arch/x86/events/{amd,intel}/core.c and drivers/perf/arm_pmuv3.c. */
static const Caveat CAVEATS[] = {
    {"cache-references", "intel", "Requests to L3 of every kind, prefetches included. l3-accesses has the loads."},
    {"cache-references", "amd", "Requests to L2, not L3. For L3, use l3-accesses."},
    {"cache-references", "arm", "Accesses to the L1 data cache, not L3. For L3, use l3-accesses."},
    {"cache-misses", "intel", "L3 misses of every kind, prefetches included. l3-misses has the loads."},
    {"cache-misses", "amd", "Misses of L2, not L3. For L3, use l3-misses."},
    {"cache-misses", "arm", "Refills of the L1 data cache, not L3. For L3, use l3-misses."},
    {"branch-misses", "arm", "It includes branches that never retire. retired-branch-misses does not."},
    {"LLC-loads", "intel", "It needs an off-core response register, which guests often lack. l3-accesses does not."},
    {"LLC-loads", "amd", "The kernel has no such event on Zen. Use l3-accesses."},
    {"LLC-load-misses", "intel",
     "It needs an off-core response register, which guests often lack. l3-misses does not."},
    {"LLC-load-misses", "amd", "The kernel has no such event on Zen. Use l3-misses."},
    {"dTLB-loads", "amd", "On Zen these are misses of the first-level TLB, not loads."},
    {"dTLB-load-misses", "amd", "It includes the page walks of stores."},
    {"dTLB-load-misses", "arm", "Refills of the first-level TLB, not page walks. For those, use dtlb-walks."},
    {"iTLB-loads", "intel",
     "On Skylake these are hits of the second-level TLB. Ice Lake and later have no such event."},
    {"iTLB-loads", "amd", "On Zen these are hits of the second-level TLB, not fetches."},
    {"iTLB-load-misses", "arm", "Refills of the first-level TLB, not page walks. For those, use itlb-walks."},
};

/* Without the PMU that a hybrid CPU has in the upper half. */
static uint32_t generic_config(const Encoding *encoding) {
    return (uint32_t)encoding->config[0];
}

const char *generic_summary(Arena *arena, const Encoding *encoding) {
    uint32_t config = generic_config(encoding), cache = config & 0xff, operation = config >> 8 & 0xff;
    if (encoding->type == PERF_TYPE_HARDWARE && config < ELEMENTS(HARDWARE))
        return HARDWARE[config];
    if (encoding->type == PERF_TYPE_SOFTWARE && config < ELEMENTS(SOFTWARE))
        return SOFTWARE[config];
    if (encoding->type == PERF_TYPE_HW_CACHE && cache < ELEMENTS(CACHES) && operation < ELEMENTS(OPERATIONS))
        return arena_printf(arena, "%s that %s %s", OPERATIONS[operation], config >> 16 ? "missed" : "reached",
                            CACHES[cache]);
    return NULL;
}

const char *generic_caveat(const Catalog *catalog, const CoreType *core_type, const Encoding *encoding) {
    for (const Caveat *caveat = CAVEATS; caveat < CAVEATS + ELEMENTS(CAVEATS); caveat++) {
        Encoding named;
        const CpuSet *set = catalog_cpu_set(catalog, caveat->cpu_set);
        if (generic_event_find(caveat->event, &named) && named.type == encoding->type &&
            named.config[0] == generic_config(encoding) && set && cpu_set_matches(set, core_type))
            return caveat->text;
    }
    return NULL;
}
