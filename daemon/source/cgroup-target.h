#pragma once

#include "common/cgroup/names.h"
#include "daemon/store/target-name.h"

/* A cgroup's names, as the store keeps them. NULL when memory runs out. */
TargetName *cgroup_target_name(const CgroupNames *names);
