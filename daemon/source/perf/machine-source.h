#pragma once

/* Counts all work on each CPU, and in each uncore PMU. */

#include "daemon/source/source.h"

int machine_source_new(SourceContext *context, Source **ret);
