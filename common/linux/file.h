#pragma once

/* Files that an administrator wrote: configuration, event tables and secrets. */

#include "common/base/buffer.h"
#include "common/base/error.h"
#include "common/base/string-list.h"
#include "common/linux/access.h"

enum {
    FILE_MAX_BYTES = 1 << 20,
    FILE_MAX_DROP_INS = 256,
};

/* Appends the whole file to `contents`. */
int file_read(const Access *access, const char *path, Buffer *contents, Error *error);

/* Appends the paths of the *.conf files in `directory`, in name order. A missing directory has none. */
int file_list_drop_ins(const Access *access, Arena *arena, const char *directory, StringList *paths, Error *error);
