#pragma once

/* Counts the cgroups that [cgroups] matches, each with counters of its own on every CPU. */

#include "daemon/source/source.h"

int cgroup_source_new(SourceContext *context, Source **ret);
