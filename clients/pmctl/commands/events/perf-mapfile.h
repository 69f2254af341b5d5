#pragma once

/* perf's mapfile.csv, whose lines say which directory is for which CPUs: ID,VERSION,DIRECTORY,core. */

#include "common/base/arena.h"
#include "common/base/error.h"

/* Gives the CPUs of `directory` as globs with commas between them, and its version. Both are NULL without a line. */
int perf_mapfile_read(Arena *arena, const char *path, const char *directory, const char **ret_models,
                      const char **ret_version, Error *error);
