#pragma once

/* For --file: a pmud of our own that answers from a history file, so that a file is read by the daemon's one query
 * path. It is a child that runs as we do, and ends with its connection. */

#include <sys/types.h>

#include "common/base/error.h"

/* Returns our end of its socket, which the caller owns. */
int file_server_start(const char *path, pid_t *ret_pid, Error *error);
void file_server_stop(pid_t pid);
