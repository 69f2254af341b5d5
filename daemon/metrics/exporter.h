#pragma once

/* The text of /metrics. All scrapes within 100 ms of a sweep share one rendering. */

#include "daemon/metrics/families.h"
#include "daemon/metrics/scrapers.h"
#include "daemon/sampler/sampler.h"

/* Set the first four, and leave the rest zero. It must then stay in its place. */
typedef struct Exporter {
    Sampler *sampler;
    const Store *store;
    const Incidents *incidents;
    RunInfo *info;

    Buffer body;
    uint64_t serial; /* Grows with each new body. */
    uint64_t made_ns;
    uint64_t fresh_until_ns;
    bool has_body;
    bool was_paused;

    Template template;
    Derived derived;
    uint64_t generation;
    size_t incident_counts;
    bool has_template;

    Scrapers scrapers;
    uint64_t shown_until_ns; /* The totals of targets that were exported before this are shown. It never falls. */
} Exporter;

/* Makes `body` fresh. Returns 0 or -ENOMEM. */
int exporter_refresh(Exporter *exporter);
/* The body is being sent to this scraper. */
void exporter_note_scraper(Exporter *exporter, ScraperId id);
void exporter_done(Exporter *exporter);
