#pragma once

/* What a history file has, in short. */

#include "daemon/archive/disk.h"

enum {
    MAX_SAMPLE_SPANS = 500
};

typedef struct Holdings {
    uint64_t bytes;
    uint64_t oldest_ns;       /* TIME_NEVER when it has nothing. */
    uint64_t seconds_from_ns; /* Each minute after this has its seconds. */
    Spans samples;            /* The newest stretches that have them. */
} Holdings;

#define HOLDINGS_EMPTY ((Holdings){.oldest_ns = TIME_NEVER})

int holdings_find_size(const Disk *disk, Holdings *holdings, Error *error);
/* These two can take some 50 ms. */
int holdings_find_reach(const Disk *disk, Holdings *holdings, Error *error);
int holdings_find_samples(const Disk *disk, Holdings *holdings, Error *error);
