#pragma once

/* The archiver's work on the disk. A job has all of this to itself, and the loop sets and reads it between jobs. */

#include "common/base/message.h"
#include "daemon/archive/holdings.h"
#include "daemon/archiver/batch.h"

typedef struct Writer {
    Disk *disk;
    int directory_fd; /* Borrowed. */

    /* What the loop asks for: */
    Batch batch; /* It is emptied once it is committed. */
    int64_t wall_offset_ns;
    uint64_t now_ns;
    uint64_t expired_ns; /* History before this is to be deleted. 0 for none. */
    uint64_t limit_bytes;
    bool is_damaged;

    /* What it finds: */
    Holdings holdings;
    json_t *measures, *incidents; /* Of earlier runs, for the loop to take. */
    Message repair;               /* What became of a damaged file. */

    bool has_opened;
    bool has_written_run;
    int64_t tail_id;
} Writer;

/* Opens the file if need be, and commits the batch. After a failure the file and the batch are as they were. */
int writer_run(Writer *writer, Error *error);
void writer_done(Writer *writer);
