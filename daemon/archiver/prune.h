#pragma once

/* Keeps a history file within its limits. Call these in a transaction. Each returns 1 if it has deleted anything. */

#include "daemon/archive/disk.h"

/* Deletes the blocks and incidents that ended by then. */
int prune_by_age(Disk *disk, uint64_t until_ns, Error *error);
/* Makes room for `incoming` bytes under the limit. First go the seconds away from incidents, then the samples with
 * their seconds, then the minutes; of each the oldest first. Seconds after `recent_ns` wait for a late incident. */
int prune_by_size(Disk *disk, uint64_t limit, uint64_t incoming, uint64_t recent_ns, Error *error);
