#pragma once

/* All that follows from one reading of the configuration. A reload makes a new one. */

#include "common/cgroup/tree.h"
#include "common/linux/open-failure.h"
#include "daemon/config/cpu-selection.h"
#include "daemon/plan/layout.h"

typedef struct Setup {
    Arena arena;
    Config config;
    Catalog catalog;
    Machine machine;
    CpuCensus cpus;
    CgroupRoot cgroup_root;
    Layout whole_machine;
    Layout per_cgroup;
    StringList notices;
} Setup;

/* The steps, in their order. Only the last one opens counters. */
int setup_load(const Options *options, const Access *access, Setup **ret, Error *error);
int setup_resolve(Setup *setup, const Access *access, Error *error);
int setup_plan(Setup *setup, const Access *access, const Privilege *privilege, Error *error);

void setup_free(Setup *setup);
DEFINE_CLEANUP(Setup *, setup_free);

/* Why nothing can be counted for want of privilege, or NULL. */
const char *setup_denial(const Setup *setup);
