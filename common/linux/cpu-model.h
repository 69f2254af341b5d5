#pragma once

#include <stdbool.h>

#include "common/base/error.h"

typedef struct CpuModel {
    /* VENDOR-FAMILY-MODEL with an optional -STEPPING, the model as two hexadecimal digits; or an Arm MIDR as 0x and
     * eight digits. Empty when unknown. */
    char id[48];
    char name[80];
    bool guest; /* Known only on x86. */
} CpuModel;

int cpu_model_read(int cpu, CpuModel *ret);
/* Takes perf's form of an id. */
int cpu_model_parse(const char *id, CpuModel *ret, Error *error);
/* Whether the glob matches the id, with or without its stepping. */
bool cpu_model_matches(const CpuModel *model, const char *pattern);
