#pragma once

#include "common/archive/history-file.h"

/* Copies what is sound of the damaged file at `path` into `db`, which is new. Returns how many blocks that was. Only
 * trouble with `db` is a failure. */
int salvage(const char *path, sqlite3 *db, Error *error);
