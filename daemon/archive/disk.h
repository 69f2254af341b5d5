#pragma once

/* An open history file, with its blocks placed on the store's clock. Whatever takes one may wait for the disk.
 *
 * A run is one start of the daemon, up to its end. It lies where its own wall clock had it, unless it would then
 * overlap a later one, as after that clock was set back: then it moves to an earlier time. */

#include "common/archive/history-file.h"
#include "daemon/store/span.h"

/* These keep all sums of times within 63 bits. They are the years 1933 and 2116, and 36 years. */
#define EARLIEST_WALL_NS (-(INT64_C(1) << 60))
#define LATEST_WALL_NS (INT64_C(1) << 62)
#define LONGEST_RUN_NS (INT64_C(1) << 60)

typedef struct Run {
    int64_t id;
    int64_t began_ns; /* By the wall clock. */
    uint64_t length_ns;
    Span span; /* On the store's clock. */
} Run;

/* Zero is a closed one. */
typedef struct Disk {
    sqlite3 *db;
    Run *runs; /* Those that have ended, in order of time. */
    size_t ended_count;
    size_t placed_count; /* The first so many. The others are far in the future of a clock that is not set yet. */
    Run current;         /* It has no end, and no id in a file that is only read. */
    int64_t wall_offset_ns;
} Disk;

/* A block, but for its data. */
typedef struct BlockPlace {
    int64_t id;
    Span span;
} BlockPlace;

void disk_close(Disk *disk);

static inline void disk_close_cleanup(Disk *disk) {
    disk_close(disk);
}

/* Reads the runs other than the current one, and places them. */
int disk_load_runs(Disk *disk, Error *error);
void disk_place_runs(Disk *disk, int64_t wall_offset_ns);
/* The first run that ends after `time_ns`, or NULL. */
const Run *disk_run_after(const Disk *disk, uint64_t time_ns);
/* NULL unless it is placed. */
const Run *disk_run_by_id(const Disk *disk, int64_t id);

/* Finds the run's first block of this tier that ends after `time_ns`. Returns 1, or 0 when there is none. */
int disk_find_block(const Disk *disk, const Run *run, Tier tier, uint64_t time_ns, BlockPlace *ret, Error *error);
/* The statement's first column is then the block's data. The caller finalizes it. */
int disk_read_block(const Disk *disk, int64_t id, sqlite3_stmt **ret, Error *error);

/* A time as the blocks of a run have it, and back. */
static inline int64_t run_offset(const Run *run, uint64_t time_ns) {
    return time_ns > run->span.start_ns ? (int64_t)MIN(time_ns - run->span.start_ns, INT64_MAX) : 0;
}

static inline uint64_t run_time(const Run *run, int64_t offset_ns) {
    return run->span.start_ns + MIN((uint64_t)MAX(offset_ns, 0), run->length_ns);
}
