#pragma once

#include "common/linux/cpu-list.h"

#define CPU_DIRECTORY "/sys/devices/system/cpu"

/* Where a CPU sits. */
typedef struct CpuPlace {
    int cpu;
    int socket;
    int die;
    int core; /* The kernel's core_id, or see topology_number_core(). */
    int node;
    int l3; /* Without a known L3, the socket. */
} CpuPlace;

/* The CPU must be online: the kernel removes these files from an offline one. What it does not describe is 0. */
int topology_read(int cpu, CpuPlace *ret);

/* Whether two cores of one socket have the same core_id. It starts anew in each cluster of an Arm chip that is
 * described by a device tree, and in each die of some x86 ones. Returns 1, 0 or a negative errno. */
int topology_core_ids_repeat(const CpuList *online);
/* For such machines: numbers the core by its first CPU instead, which is unique. */
int topology_number_core(CpuPlace *place);

int online_cpus_read(CpuList *ret, Error *error);
