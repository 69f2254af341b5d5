#pragma once

#include "common/linux/cpu-list.h"

#define CPU_DIRECTORY "/sys/devices/system/cpu"

/* Where a CPU sits. */
typedef struct CpuPlace {
    int cpu;
    int socket;
    int die;
    int core; /* Unique within its socket. */
    int node;
    int l3; /* Without a known L3, the socket. */
} CpuPlace;

/* The CPU must be online: the kernel removes these files from an offline one. What it does not describe is 0. */
int topology_read(int cpu, CpuPlace *ret);

int online_cpus_read(CpuList *ret, Error *error);
