#pragma once

#include <stdbool.h>

#include "common/base/error.h"

/* Output for a path that may hold an earlier result. It gathers in memory, and the path then gets all of it or keeps
 * what it had. What cannot be replaced is written in place: a device, a pipe, or a file whose directory or owner is not
 * ours. It starts as zero, and must not move while it is open. */
typedef struct PendingFile {
    const char *path;
    FILE *stream; /* Owned. Write to this. */
    char *bytes;
    size_t size;
} PendingFile;

/* Fails now if the path cannot be written, and does not touch it. Keeps `path`. */
int pending_file_open(PendingFile *file, const char *path, Error *error);
int pending_file_save(PendingFile *file, Error *error);
void pending_file_done(PendingFile *file);

/* The same two steps, for output that is gathered elsewhere. */
int file_check_writable(const char *path, Error *error);
int file_save_whole(const char *path, const void *bytes, size_t size, Error *error);

static inline void pending_file_done_cleanup(PendingFile *file) {
    pending_file_done(file);
}
