#pragma once

/* A history file in the place of a running daemon: the same store, incidents and archive, with nothing counted. The
 * file may come from anyone. */

#include "daemon/control/service.h"

/* Zero is a valid start, and it must then stay in its place. */
typedef struct SavedFile {
    char *path;
    Archive archive;
    Store store; /* It has no rows. Its present is the file's end. */
    Incidents incidents;
    json_t *status;
} SavedFile;

/* `path` may also be a history_dir. After a failure too, call saved_file_done(). */
int saved_file_open(SavedFile *file, const char *path, Error *error);
void saved_file_done(SavedFile *file);

static inline void saved_file_done_cleanup(SavedFile *file) {
    saved_file_done(file);
}

static inline Service saved_file_service(SavedFile *file) {
    return (Service){
        .store = &file->store, .incidents = &file->incidents, .archive = &file->archive, .saved_status = file->status};
}

/* Answers one client, whose socket it borrows, until it leaves. What is wrong with the file is an answer too. */
int saved_file_serve(const char *path, int fd, Error *error);
