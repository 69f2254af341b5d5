#pragma once

#include <stdbool.h>

#include "common/base/buffer.h"
#include "common/base/error.h"

enum {
    CPU_LIMIT = 8192 /* The kernel's largest NR_CPUS. */
};

/* A set of CPU numbers. Numbers can be sparse, so never use one as an array index. */
typedef struct CpuList {
    uint64_t bits[CPU_LIMIT / 64];
} CpuList;

/* "0-3,8", with an optional stride as in "0-10:2". Empty text is an empty list. */
int cpu_list_parse(const char *text, CpuList *ret, Error *error);
/* Reads a sysfs file that holds such a list. */
int cpu_list_read(const char *path, CpuList *ret);
void cpu_list_format(const CpuList *list, Buffer *buffer);

size_t cpu_list_count(const CpuList *list);
/* The lowest member above `cpu`, or -1. */
int cpu_list_next(const CpuList *list, int cpu);

static inline bool cpu_list_has(const CpuList *list, int cpu) {
    return cpu >= 0 && cpu < CPU_LIMIT && (list->bits[cpu / 64] >> (cpu % 64) & 1);
}

static inline void cpu_list_add(CpuList *list, int cpu) {
    list->bits[cpu / 64] |= UINT64_C(1) << (cpu % 64);
}

#define CPU_LIST_FOREACH(cpu, list) \
    for (int cpu = cpu_list_next(list, -1); (cpu) >= 0; (cpu) = cpu_list_next(list, cpu))
