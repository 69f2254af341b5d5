#include "common/events/placement.h"

int pmu_usable_cpus(const Machine *machine, PmuKind kind, const char *pmu, const CpuList *online, CpuList *ret) {
    bool has_own_cpus = kind == PMU_UNCORE || (kind == PMU_CORE && machine->core_types.count > 1);
    if (!has_own_cpus) {
        *ret = *online;
        return 0;
    }
    CpuList own = {0};
    int r = pmu_read_cpus(pmu, kind == PMU_UNCORE ? "cpumask" : "cpus", &own);
    if (r < 0 && r != -ENOENT)
        return r;
    *ret = (CpuList){0};
    CPU_LIST_FOREACH(cpu, &own)
        if (cpu_list_has(online, cpu))
            cpu_list_add(ret, cpu);
    return 0;
}

Encoding top_down_leader(const EventCode *code) {
    /* event=0x00,umask=0x04: the kernel knows the leader by this number, on every model. */
    return (Encoding){.type = code->encoding.type, .exclusions = code->encoding.exclusions, .config = {0x400}};
}
