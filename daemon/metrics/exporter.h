#pragma once

/* The text of /metrics. All scrapes within 100 ms of a sweep share one rendering. */

#include "daemon/metrics/families.h"

/* Set the first two, and leave the rest zero. It must then stay in its place. */
typedef struct Exporter {
    Sampler *sampler;
    RunInfo *info;

    Buffer body;
    uint64_t serial; /* Grows with each new body. */
    uint64_t fresh_until_ns;
    bool has_body;

    Template template;
    Derived derived;
    uint64_t generation;
    bool has_template;
} Exporter;

/* Makes `body` fresh. Returns 0 or -ENOMEM. */
int exporter_refresh(Exporter *exporter);
void exporter_done(Exporter *exporter);
