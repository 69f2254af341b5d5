#pragma once

/* Trouble with the disk that history_dir is on. The files are real; their writes go through here. */

#include <stdint.h>

typedef struct DiskTrouble {
    int error;        /* Each write fails with it. */
    uint64_t sync_ns; /* Of virtual time, for each sync. */
    uint64_t kill_in; /* The daemon is killed halfway through that many writes or syncs from now. 0 for never. */
} DiskTrouble;

typedef struct DiskUse {
    uint64_t operations, written_bytes;
} DiskUse;

extern DiskTrouble disk_trouble;
extern DiskUse disk_use;
