#include "common/events/known-model.h"

#include "common/base/text.h"

const CpuSet *known_model(const Catalog *catalog, const CoreType *core_type) {
    LIST_EACH(set, catalog->cpu_sets) {
        bool is_vendor = false;
        LIST_EACH(pattern, set->patterns)
            is_vendor |= text_ends_with(pattern, "*");
        if (!is_vendor && cpu_set_matches(set, core_type))
            return set;
    }
    return NULL;
}

void name_cpu_model(const Catalog *catalog, Machine *machine) {
    if (!strstr(machine->model.name, machine->model.id))
        return;
    LIST_EACH(type, machine->core_types) {
        const CpuSet *known = known_model(catalog, &type);
        if (text_equal(type.model.id, machine->model.id) && known && known->name)
            text_format(machine->model.name, sizeof(machine->model.name), "%s", known->name);
    }
}
