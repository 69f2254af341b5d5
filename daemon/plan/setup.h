#pragma once

/* What the daemon counts, and all that follows from it. It is made from the files, the amendments and the machine, and
 * does not change once it is planned. When any of the three changes, a new one takes its place. */

#include "common/cgroup/tree.h"
#include "common/linux/open-failure.h"
#include "daemon/config/cpu-selection.h"
#include "daemon/plan/amendments.h"
#include "daemon/plan/attribution.h"

/* One reading of the configuration and the tables. The setups that are made from it share it. */
typedef struct SetupFiles SetupFiles;

typedef struct Setup {
    Arena arena;
    SetupFiles *files;
    Amendments amendments; /* Set them before setup_resolve(). */
    Config config;         /* That of the files, and after setup_resolve() with the additions. */
    Catalog catalog;
    Machine machine;
    CpuCensus cpus;
    CgroupRoot cgroup_root;
    Layout whole_machine;
    Attribution attribution;
    /* What cgroups and processes have values for. With BPF it mirrors the machine's, and has no groups. */
    Layout per_cgroup;
    /* What [cgroups] asks for, and Prometheus gets. Without BPF it is `per_cgroup`; with it, its groups are only names.
     */
    Layout exported;
    StringList notices;
} Setup;

/* The steps, in their order. Only the last one opens counters. */
int setup_load(const Options *options, const Access *access, Setup **ret, Error *error);
/* In place of the first step: takes the files as `other` read them. */
int setup_share_files(const Setup *other, Setup **ret, Error *error);
int setup_resolve(Setup *setup, const Access *access, Error *error);
int setup_plan(Setup *setup, const Access *access, const Privilege *privilege, Error *error);

void setup_free(Setup *setup);
DEFINE_CLEANUP(Setup *, setup_free);

/* Whether it wants a tracepoint that the kernel did not have, and whether one of those is there now. */
bool setup_lacks_tracepoints(const Setup *setup);
bool setup_lacking_tracepoint_has_come(const Setup *setup, const Access *access);

/* Why nothing can be counted for want of privilege, or NULL. */
const char *setup_denial(const Setup *setup);
