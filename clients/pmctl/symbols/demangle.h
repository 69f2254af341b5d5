#pragma once

#include "clients/pmctl/symbols/lookup.h"

/* Adds a symbol's name as its source has it: C++ and Rust demangled, without parameters, hash or version. */
TextIndex lookup_add_symbol(const Lookup *lookup, const char *symbol);
