#pragma once

/* Parsers of ELF files. Any user can write one, so run them in the sandbox.
 * They return 0, -ENOEXEC for what is no ELF file of this machine, or -ENOMEM. */

#include "clients/pmctl/symbols/lookup.h"

/* Answers offsets into a program or a library, and fills in its identity. */
int elf_find_functions(const void *bytes, size_t size, const Lookup *lookup);
/* Names what elf_find_functions() has left unnamed. -ESTALE: this is the debug file of another build. */
int elf_find_debug_functions(const void *bytes, size_t size, const Lookup *lookup);
