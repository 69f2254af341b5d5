#pragma once

/* The CPU and the PMUs that events are resolved for. */

#include "common/base/string-list.h"
#include "common/linux/cpu-list.h"
#include "common/linux/cpu-model.h"

#define PMU_DIRECTORY "/sys/bus/event_source/devices"

typedef enum PmuKind {
    PMU_SOFTWARE, /* Counted by the kernel, tracepoints included: never short of counters. */
    PMU_CORE,     /* A core's own counters. */
    PMU_PER_CPU,  /* Other registers that each CPU has, such as msr. */
    PMU_UNCORE,   /* Shared by several CPUs, and opened only on those in its cpumask. */
} PmuKind;

typedef struct Pmu {
    const char *name;
    uint32_t type;
    PmuKind kind;
} Pmu;

typedef struct CoreType {
    Pmu pmu;
    CpuModel model;
    const char *label; /* "core", "atom" or the Arm PMU's name; empty when the machine has one type. */
} CoreType;

typedef struct Machine {
    CpuModel model;
    LIST(Pmu) pmus;            /* In name order. */
    LIST(CoreType) core_types; /* At least one, also without a PMU. */
    bool has_core_pmu;
    const char *guests_left_out;  /* If core events must not count virtual machines here: that, and why. */
    uint64_t drivers_fingerprint; /* As it was just before the PMUs were read: see pmu-drivers.h. */
    bool is_elsewhere;            /* It comes from machine_describe(): this kernel and this CPU say nothing about it. */
} Machine;

int machine_read(Arena *arena, Machine *ret, Error *error);

/* A machine known only by its model, with no sysfs. `core_pmus` names a hybrid CPU's PMUs, and is otherwise empty. */
int machine_describe(Arena *arena, const CpuModel *model, const StringList *core_pmus, Machine *ret, Error *error);

/* The index of an online CPU's core type, or -ENODEV while no PMU lists it. */
int machine_core_type_of(const Machine *machine, int cpu);

/* Reads a file of a PMU's sysfs directory, as os_read_file(). */
ssize_t pmu_read_file(const char *pmu, const char *file, char *buffer, size_t size);
/* `file` is "cpus" or "cpumask". */
int pmu_read_cpus(const char *pmu, const char *file, CpuList *ret);
