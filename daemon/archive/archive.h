#pragma once

/* History on disk, as the loop sees it. All work on the disk is a job of the archive's own worker, so that nothing on
 * the loop waits for it. daemon/archiver writes it, and queries read it. */

#include "common/base/message.h"
#include "daemon/archive/holdings.h"
#include "daemon/runtime/worker.h"

typedef struct Archive {
    Worker *worker; /* NULL where there is no loop to hold up: a read is then done at once. */
    Disk disk;      /* Only jobs touch it. */

    const char *path; /* Of the file, for messages. */
    Holdings holdings;
    uint64_t limit_bytes;
    uint64_t keep_ns;
    Message problem; /* Empty while all is well. */

    size_t jobs;      /* Submitted and not yet done. */
    uint64_t idle_ns; /* When a job last ended, or there last was none. */
    bool is_damaged;  /* A read has found so, and the archiver is to set the file aside. */

    void (*on_read)(void *userdata); /* A read has ended. */
    void *userdata;
} Archive;

/* Work on the disk for a client, who may leave before it ends. */
typedef struct ArchiveRead {
    /* Both get the read itself, which is the first field of its owner's struct. */
    int (*run)(struct ArchiveRead *read, const Disk *disk, Error *error);
    void (*free)(struct ArchiveRead *read);

    bool is_running; /* Meanwhile, keep off what `run` uses. */
    int result;
    Error error; /* It names the file. */

    Archive *archive;
    bool is_abandoned;
    Job job;
} ArchiveRead;

void archive_begin_read(Archive *archive, ArchiveRead *read);
/* Frees it, now or once it has ended. */
void archive_abandon_read(ArchiveRead *read);

/* For each job, so that a disk that hangs is noticed. */
void archive_submit(Archive *archive, Job *job);
void archive_job_ended(Archive *archive);
bool archive_is_slow(const Archive *archive);
/* Fails with -EIO, saying so. */
int archive_refuse_as_slow(const Archive *archive, Error *error);
