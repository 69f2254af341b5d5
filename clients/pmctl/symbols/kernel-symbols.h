#pragma once

#include "clients/pmctl/symbols/lookup.h"

/* Names addresses from a stream in the form of /proc/kallsyms.
 * Returns 0, -EPERM when the kernel hides its addresses from us, or -ENOMEM. */
int kernel_find_functions(FILE *symbols, const Lookup *lookup);
