#pragma once

/* Which CPUs the `cpus` setting means right now. */

#include "daemon/config/config.h"

typedef struct CpuCensus {
    CpuList online;
    CpuList wanted;  /* Online or not. */
    CpuList skipped; /* Isolated or nohz_full, and so left out of `all`. */
    bool core_ids_repeat;
} CpuCensus;

int cpu_census_take(const CpuSelection *selection, CpuCensus *ret, Error *error);
