#pragma once

/* A metric has an entry with its general `meaning`, and a `definition` for this CPU, which may be NULL. The definition
 * says it better where it says anything. These never return NULL. */

#include "common/events/catalog.h"

static inline const char *metric_unit(const TableMetric *meaning, const TableMetric *definition) {
    if (definition && definition->unit)
        return definition->unit;
    return meaning->unit ? meaning->unit : "";
}

static inline const char *metric_summary(const TableMetric *meaning, const TableMetric *definition) {
    if (definition && definition->summary)
        return definition->summary;
    return meaning->summary ? meaning->summary : "";
}
