#pragma once

/* Writes history to history_dir, and at the start brings back the incidents and names of earlier runs.
 *
 * Trouble with the disk is never a failure: it becomes the archive's `problem`, and the write is tried again. What is
 * not written meanwhile waits in a batch, and when that is full in the store, for as long as the store keeps it. */

#include "daemon/archive/archive.h"
#include "daemon/incidents/incidents.h"
#include "daemon/store/store.h"

typedef struct Archiver Archiver;

/* All of it is borrowed, and must outlive the archiver. */
typedef struct ArchiverOptions {
    sd_event *loop;
    Store *store; /* Started. */
    Incidents *incidents;
    json_t *(*describe)(void *userdata); /* The reply to Status, which a file keeps for `pmctl --file`. */
    void (*on_read)(void *userdata);
    void *userdata;
} ArchiverOptions;

/* Call it before giving up root, with the user that is to write. Fails only with -ENOMEM. */
int archiver_new(const char *directory, uid_t user, gid_t group, Archiver **ret);
/* Call it before the start too. */
void archiver_set_limits(Archiver *archiver, uint64_t days, uint64_t bytes);
/* Waits for the file to open, but not for long. */
int archiver_start(Archiver *archiver, const ArchiverOptions *options);
void archiver_each_second(Archiver *archiver, uint64_t interval_ns);
/* Writes all that the store has, and waits for it. */
void archiver_finish(Archiver *archiver);
/* All reads must have been abandoned. */
void archiver_free(Archiver *archiver);

Archive *archiver_archive(Archiver *archiver);
