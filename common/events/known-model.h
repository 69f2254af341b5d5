#pragma once

#include "common/events/catalog.h"

/* The tables' entry for this very model, as opposed to its vendor; or NULL. */
const CpuSet *known_model(const Catalog *catalog, const CoreType *core_type);

/* Takes the machine's name from the tables where it would only repeat the id, as on Arm. */
void name_cpu_model(const Catalog *catalog, Machine *machine);
