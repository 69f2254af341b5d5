#pragma once

/* How the daemon divides its limit of open descriptors. `pmctl doctor` judges a limit by the same rule. */

#include <stddef.h>
#include <stdint.h>

typedef struct DescriptorShares {
    uint64_t limit;
    size_t http_clients;
    size_t control_clients;
} DescriptorShares;

DescriptorShares descriptor_shares_for(uint64_t counters, uint64_t limit);
/* What is kept from the counters. The daemon does not start unless this and the counters fit in the limit. */
uint64_t descriptor_shares_reserve(const DescriptorShares *shares);
