#pragma once

/* What perf's hardware, cache and software names count. The kernel maps them to different things on each vendor. */

#include "common/events/catalog.h"

/* The general meaning, or NULL for an encoding that is not generic. It may live in `arena`; out of memory is NULL too.
 */
const char *generic_summary(Arena *arena, const Encoding *encoding);

/* What it really counts on this core type, where that is not what the name suggests; else NULL. */
const char *generic_caveat(const Catalog *catalog, const CoreType *core_type, const Encoding *encoding);
