#pragma once

/* A stripped file still lists where its functions begin and end, in .eh_frame_hdr. That keeps the samples of one
 * nameless function together. */

#include "common/base/macros.h"

typedef struct UnwindTable {
    const unsigned char *file;
    size_t file_size;
    uint64_t offset, address; /* Of the PT_GNU_EH_FRAME segment; 0 without one. */
} UnwindTable;

/* Gives `address` itself where the table does not tell. */
uint64_t unwind_table_function_start(const UnwindTable *table, uint64_t address);
