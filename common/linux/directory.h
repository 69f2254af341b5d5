#pragma once

#include "common/base/string-list.h"

/* Appends the entries of a directory, in name order. A missing directory has none. */
int directory_names(Arena *arena, const char *path, StringList *names);
