#pragma once

#include <jansson.h>

#include "tests/sim/kernel/model.h"

/* A new CPU is offline. */
void cpu_add(int id);
/* NULL unless it is a possible CPU. */
Cpu *cpu_find(int id);
Context *cpu_add_context(Cpu *cpu, const struct Pmu *pmu);
void cpu_sync(const Cpu *cpu);
void cpus_sync(void);

/* Sets what runs on the CPU: [[cgroup's directory or null, share, [rate per second, by signal], pid, name], ...]. */
void cpu_set_workload(Cpu *cpu, const json_t *occupants);
