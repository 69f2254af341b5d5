#pragma once

/* history_dir, and the names of the files in it. */

#include <limits.h>
#include <sys/types.h>

#include "common/base/error.h"

/* Makes the directory if need be, and returns a descriptor of it that the caller owns. Root gives a directory that
 * holds nothing but history to the user that it is about to become. */
int history_directory_open(const char *path, uid_t user, gid_t group, Error *error);

typedef struct DirectoryPath {
    char text[NAME_MAX + 32];
} DirectoryPath;

/* It leads there whatever the rights of the directories above. */
DirectoryPath history_directory_path(int directory_fd, const char *name);
/* Makes the history file, empty, unless it is there. */
int history_directory_touch(int directory_fd, Error *error);
/* Renames the history file and its journal, and gives the new name. */
int history_directory_set_aside(int directory_fd, int64_t now_ns, char name[NAME_MAX], Error *error);
