#pragma once

/* Shares the limit of open descriptors between counters and clients, so that neither can starve the other. */

#include "common/linux/descriptor-shares.h"
#include "daemon/plan/setup.h"

/* Raises the soft limit to the hard one, and returns it. */
uint64_t descriptors_raise_limit(void);
/* For the counters and cgroups of a setup, with every cgroup's place taken. */
uint64_t descriptors_needed(const Setup *setup);

DescriptorShares descriptors_share(const Setup *setup, uint64_t limit);
/* Gives how many the counters may take. Fails, with both numbers, when that is too few. */
int descriptors_budget(const Setup *setup, const DescriptorShares *shares, uint64_t *ret, Error *error);
