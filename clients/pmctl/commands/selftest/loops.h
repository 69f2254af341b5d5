#pragma once

/* The inner loops of selftest. They are in assembly, so that what they execute depends on no compiler or flag. */

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum {
    COMPUTE_LOOP_INSTRUCTIONS = 4, /* In each round. */
    BRANCH_LOOP_BRANCHES = 2,      /* In each round. One of them goes either way at random. */
    CACHE_LINE_BYTES = 64,
};

/* False on an architecture that has only the C versions: there, only touch_pages() has a known count. */
extern const bool loops_are_exact;

/* Every count is at least 1. */
void compute_loop(uint64_t rounds);
void branch_loop(uint64_t rounds);
/* One store to each page. */
void touch_pages(char *start, size_t pages, size_t page_size);
/* Follows `loads` pointers, and returns the last. */
void *chase_pointers(void *start, uint64_t loads);
/* Takes a range out of every cache. */
void flush_lines(char *start, size_t size);
