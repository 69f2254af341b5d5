#pragma once

/* Which files' code lies at which addresses of one process. */

#include "clients/pmctl/commands/hotspots/code-files.h"

typedef struct Mapping {
    uint64_t start, end;
    uint64_t offset; /* Of `start` in the file. */
    CodeFile *file;  /* NULL for code that has no file. */
    bool open_was_tried;
} Mapping;

/* In order of address, without overlap. Zero is empty. */
typedef struct AddressSpace {
    Mapping *items;
    size_t count;
} AddressSpace;

/* These return 0 or -ENOMEM. A new mapping replaces whatever was in its range. */
int address_space_add(AddressSpace *space, Mapping mapping);
int address_space_remove(AddressSpace *space, uint64_t start, uint64_t end);
int address_space_copy(AddressSpace *space, const AddressSpace *original);

/* It lasts until the next change. NULL where there is no code. */
Mapping *address_space_find(const AddressSpace *space, uint64_t address);
void address_space_done(AddressSpace *space);
