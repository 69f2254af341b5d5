#include "daemon/source/cgroup-target.h"

TargetName *cgroup_target_name(const CgroupNames *names) {
    const TargetLabel labels[] = {{"unit", names->unit}, {"container", names->container}, {"pod", names->pod}};
    return target_name_new(TARGET_KIND_CGROUP, names->path, labels, ELEMENTS(labels));
}
