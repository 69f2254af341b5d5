#pragma once

/* The parser of /tmp/perf-PID.map, in which a JIT lists its code as lines of "START SIZE NAME". Any user can write
 * one, so run it in the sandbox. */

#include "clients/pmctl/symbols/lookup.h"

/* The lookup's offsets are addresses in the process. `settled_size` is how much of the file had been written when the
 * samples began. A JIT reuses addresses: within that part the last line holds, but an address that got another name
 * after it stays unnamed, as its samples may belong to either. Returns 0 or -ENOMEM. */
int jit_map_find_functions(const void *bytes, size_t size, size_t settled_size, const Lookup *lookup);
