#pragma once

/* Simulated descriptors have numbers that no real one has, and count against the real RLIMIT_NOFILE. */

#include <stdbool.h>
#include <stddef.h>

typedef struct Descriptor {
    struct Event *event;
    struct Node *directory;
    /* Opened by a test as another user of the PMU, not by the program. */
    bool rival;
} Descriptor;

bool descriptors_exhausted(void);
/* Gives the lowest free number, as the kernel does, so that a stale one soon means something else. */
int descriptor_add(Descriptor descriptor);
/* Ends the run unless it is open. */
const Descriptor *descriptor_get(int fd);
/* The program's own. */
size_t descriptors_open(void);
