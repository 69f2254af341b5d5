#pragma once

#include <stdint.h>

/* What this process can still take, from the machine and under its cgroups' limits. UINT64_MAX when nothing says. */
uint64_t spare_memory_bytes(void);
