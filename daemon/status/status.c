#include "daemon/status/status.h"

#include "common/base/text.h"

bool lane_is_in(const Lane *lane, const Domain *domain) {
    if (domain->kind == PMU_UNCORE)
        return text_equal(lane->pmu, domain->pmu);
    return domain->core_type == ANY_CORE_TYPE || domain->core_type == lane->core_type;
}

const char *lane_core_type_label(const Lane *lane, const Machine *machine) {
    if ((size_t)lane->core_type >= machine->core_types.count)
        return "";
    return machine->core_types.items[lane->core_type].label;
}
