#pragma once

/* The first step of a plan: the events, written groups and metrics that a configuration asks for. */

#include "daemon/config/config.h"
#include "daemon/plan/layout.h"

int wants_for_machine(const Resolver *resolver, const Config *config, Layout *layout, Error *error);
int wants_for_cgroups(const Resolver *resolver, const Config *config, Layout *layout, Error *error);
/* Has the machine count what it lacks of `cgroups`, for BPF to read. */
int wants_add_those_of_cgroups(const Resolver *resolver, const Config *config, const Layout *cgroups, Layout *machine,
                               Error *error);
