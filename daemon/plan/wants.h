#pragma once

/* The first step of a plan: the events, written groups and metrics that a configuration asks for. */

#include "daemon/config/config.h"
#include "daemon/plan/layout.h"

int wants_for_machine(const Resolver *resolver, const Config *config, Layout *layout, Error *error);
int wants_for_cgroups(const Resolver *resolver, const Config *config, Layout *layout, Error *error);
