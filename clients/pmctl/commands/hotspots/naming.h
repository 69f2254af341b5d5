#pragma once

#include "clients/pmctl/commands/hotspots/code-files.h"
#include "common/base/string-list.h"

/* Gives every sampled location its function and object, and says in `notes` why names are missing where that matters.
 * The texts live in `arena`. Returns 0 or -ENOMEM. */
int name_locations(CodeFiles *files, Arena *arena, StringList *notes);
