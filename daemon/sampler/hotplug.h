#pragma once

/* The places where groups are opened: CPUs, and the domains of uncore PMUs. A site's index is its lane in every
 * track, so the tables only grow: a CPU that goes away keeps its totals and its history. */

#include "common/linux/topology.h"
#include "daemon/plan/setup.h"

typedef struct Site {
    CpuPlace place; /* For a domain, of the CPU that stands for it now. */
    int core_type;
    bool online;
    bool wanted;
    bool is_new;              /* It came after the start, and its place has been read only once. */
    uint32_t epoch;           /* Grows when hotplug is found to have killed the site's counters. */
    uint64_t hardware_ran_ns; /* When a group of ours that takes turns last ran here. */
    char pmu[64];             /* For a domain. */
} Site;

typedef struct SiteTable {
    Site *items;
    size_t count;
} SiteTable;

typedef struct Sites {
    SiteTable cpus;
    SiteTable domains;
    CpuList online;
    bool any_offline; /* Of the wanted ones. */
    bool settled;     /* The tables follow `online` and the setup. Clear it when the setup changes. */
    uint64_t changes; /* Grows with each new site, when one stops or starts being wanted, or a CPU's place changes. */
} Sites;

/* Follows hotplug. After a failure the tables are usable, and the next call tries again. */
int sites_refresh(Sites *sites, const Setup *setup, Error *error);
void sites_done(Sites *sites);

static inline const SiteTable *sites_for(const Sites *sites, Scope scope) {
    return scope == SCOPE_UNCORE ? &sites->domains : &sites->cpus;
}

bool site_is_in(const Site *site, const Domain *domain);
const char *site_core_type_label(const Site *site, const Machine *machine);
