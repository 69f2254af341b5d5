#include "common/linux/machine.h"

#include <limits.h>

#include "common/base/quantity.h"
#include "common/base/text.h"
#include "common/linux/directory.h"
#include "common/linux/os.h"
#include "common/linux/pmu-drivers.h"
#include "common/linux/topology.h"

ssize_t pmu_read_file(const char *pmu, const char *file, char *buffer, size_t size) {
    char path[PATH_MAX];
    if (!text_format(path, sizeof(path), PMU_DIRECTORY "/%s/%s", pmu, file))
        return -ENOENT;
    ssize_t length = os_read_file(path, buffer, size);
    return length == -ENAMETOOLONG || length == -EISDIR ? -ENOENT : length;
}

int pmu_read_cpus(const char *pmu, const char *file, CpuList *ret) {
    char path[PATH_MAX];
    text_format(path, sizeof(path), PMU_DIRECTORY "/%s/%s", pmu, file);
    return cpu_list_read(path, ret);
}

static int read_pmu(const char *name, Pmu *ret) {
    char text[32];
    uint64_t type;
    ssize_t r = pmu_read_file(name, "type", text, sizeof(text));
    if (r < 0 || parse_u64(text, &type) < 0)
        return r < 0 ? (int)r : -ENOENT;
    *ret = (Pmu){.name = name, .type = (uint32_t)type};

    if (type == PERF_TYPE_SOFTWARE || type == PERF_TYPE_TRACEPOINT) {
        ret->kind = PMU_SOFTWARE;
        return 0;
    }
    ret->kind = PMU_CORE;
    r = text_equal(name, "cpu") ? 0 : pmu_read_file(name, "cpus", text, sizeof(text));
    if (r == -ENOENT) {
        r = pmu_read_file(name, "cpumask", text, sizeof(text));
        ret->kind = r == -ENOENT ? PMU_PER_CPU : PMU_UNCORE;
    }
    return r < 0 && r != -ENOENT ? (int)r : 0;
}

/* The type with the raw PMU number, an Intel hybrid's big core, goes first: its formulas serve the machine. */
static int add_core_type(Arena *arena, Machine *machine, const Pmu *pmu, const CpuModel *model) {
    const char *suffix = text_after(pmu->name, "cpu_");
    CoreType type = {.pmu = *pmu, .model = *model, .label = suffix ? suffix : pmu->name};
    if (!LIST_APPEND(arena, machine->core_types, type))
        return -ENOMEM;
    if (pmu->type == PERF_TYPE_RAW && machine->core_types.items[0].pmu.type != PERF_TYPE_RAW) {
        machine->core_types.items[machine->core_types.count - 1] = machine->core_types.items[0];
        machine->core_types.items[0] = type;
    }
    return 0;
}

static int finish_core_types(Arena *arena, Machine *machine) {
    if (machine->core_types.count == 0 &&
        add_core_type(arena, machine, &(Pmu){"cpu", PERF_TYPE_RAW, PMU_CORE}, &machine->model) < 0)
        return -ENOMEM;
    if (machine->core_types.count == 1)
        machine->core_types.items[0].label = "";
    return 0;
}

static int all_cpus_are_online(void) {
    CpuList online, present;
    int r = cpu_list_read(CPU_DIRECTORY "/online", &online);
    if (r >= 0)
        r = cpu_list_read(CPU_DIRECTORY "/present", &present);
    if (r < 0)
        return r == -ENOENT ? 0 : r;
    return cpu_list_count(&online) == cpu_list_count(&present);
}

static int add_pmu(Arena *arena, Machine *machine, const char *name) {
    Pmu pmu;
    int r = read_pmu(name, &pmu);
    if (r < 0)
        return r == -ENOENT ? 0 : r;
    if (!LIST_APPEND(arena, machine->pmus, pmu))
        return -ENOMEM;
    if (pmu.kind != PMU_CORE)
        return 0;

    CpuList cpus;
    CpuModel model = machine->model;
    r = pmu_read_cpus(name, "cpus", &cpus);
    if (r >= 0 && cpu_list_count(&cpus) > 0) {
        r = cpu_model_read(cpu_list_next(&cpus, -1), &model);
    } else if (r >= 0) {
        /* Intel's driver registers cpu_atom by the model number, also on parts without E-cores. It lists only online
         * CPUs, so an empty list proves that there are none only while every CPU is online. */
        r = all_cpus_are_online();
        if (r > 0)
            return 0;
    }
    if (r < 0 && r != -ENOENT)
        return r;
    machine->has_core_pmu = true;
    return add_core_type(arena, machine, &pmu, &model);
}

static int find_guest_rule(Machine *machine) {
    int r = kvm_has_mediated_pmu();
    if (r > 0)
        machine->guests_left_out = "core events leave out virtual machines, as KVM hands the PMU to them "
                                   "(enable_mediated_pmu) and would otherwise refuse to start them";
    if (text_after(machine->core_types.items[0].pmu.name, "apple_"))
        machine->guests_left_out = "core events leave out virtual machines, as the driver of Apple's PMU demands";
    return r;
}

int machine_read(Arena *arena, Machine *ret, Error *error) {
    Machine machine = {0};
    CpuList online;
    int r = online_cpus_read(&online, error);
    if (r < 0)
        return r;
    r = cpu_model_read(cpu_list_next(&online, -1), &machine.model);
    if (r < 0)
        return error_set(error, r, "cannot read the CPU's model from /proc/cpuinfo: %m");

    StringList names = {0};
    r = pmu_drivers_fingerprint(&machine.drivers_fingerprint);
    if (r >= 0)
        r = directory_names(arena, PMU_DIRECTORY, &names);
    for (size_t i = 0; r >= 0 && i < names.count; i++)
        r = add_pmu(arena, &machine, names.items[i]);
    if (r >= 0)
        r = finish_core_types(arena, &machine);
    if (r >= 0)
        r = find_guest_rule(&machine);
    if (r < 0)
        return error_set(error, r, "cannot read the PMUs in " PMU_DIRECTORY ": %m");
    *ret = machine;
    return 0;
}

int machine_describe(Arena *arena, const CpuModel *model, const StringList *core_pmus, Machine *ret, Error *error) {
    Machine machine = {.model = *model, .is_elsewhere = true};
    LIST_EACH(name, *core_pmus)
        if (add_core_type(arena, &machine, &(Pmu){name, PERF_TYPE_RAW, PMU_CORE}, model) < 0)
            return error_no_memory(error);
    if (finish_core_types(arena, &machine) < 0)
        return error_no_memory(error);
    *ret = machine;
    return 0;
}

int machine_core_type_of(const Machine *machine, int cpu) {
    if (machine->core_types.count == 1)
        return 0;
    for (size_t i = 0; i < machine->core_types.count; i++) {
        CpuList cpus;
        int r = pmu_read_cpus(machine->core_types.items[i].pmu.name, "cpus", &cpus);
        if (r < 0)
            return r;
        if (cpu_list_has(&cpus, cpu))
            return (int)i;
    }
    return -ENODEV;
}
