#include "daemon/config/cpu-selection.h"

#include "common/linux/topology.h"

/* A read interrupts the CPU that it reads, which is what these CPUs were set aside to avoid. */
static int read_set_aside(CpuList *skipped, Error *error) {
    static const char *const paths[] = {CPU_DIRECTORY "/isolated", CPU_DIRECTORY "/nohz_full"};
    for (size_t i = 0; i < ELEMENTS(paths); i++) {
        CpuList list;
        int r = cpu_list_read(paths[i], &list);
        /* An unused nohz_full can read "(null)". */
        if (r == -ENOENT || r == -EINVAL)
            continue;
        if (r < 0)
            return error_set(error, r, "cannot read %s: %m", paths[i]);
        CPU_LIST_FOREACH(cpu, &list)
            cpu_list_add(skipped, cpu);
    }
    return 0;
}

static int read_wanted(const CpuSelection *selection, CpuCensus *census, Error *error) {
    if (selection->list) {
        census->wanted = *selection->list;
        return 0;
    }
    int r = read_set_aside(&census->skipped, error);
    for (int cpu = 0; cpu < CPU_LIMIT; cpu++)
        if (!cpu_list_has(&census->skipped, cpu))
            cpu_list_add(&census->wanted, cpu);
    return r;
}

int cpu_census_take(const CpuSelection *selection, CpuCensus *ret, Error *error) {
    *ret = (CpuCensus){0};
    int r = online_cpus_read(&ret->online, error);
    if (r >= 0)
        r = read_wanted(selection, ret, error);
    if (r < 0)
        return r;
    r = topology_core_ids_repeat(&ret->online);
    if (r < 0)
        return error_set(error, r, "cannot read the CPUs' topology: %m");
    ret->core_ids_repeat = r > 0;

    CPU_LIST_FOREACH(cpu, &ret->online)
        if (cpu_list_has(&ret->wanted, cpu))
            return 0;
    return error_set(error, EINVAL, "%s: none of these CPUs is online; see " CPU_DIRECTORY "/online",
                     selection->list ? selection->origin : "cpus");
}
