#pragma once

#include "common/base/buffer.h"

/* The machine's context switches since boot, for while the program is not there to count them. `room` is for the text
 * of /proc/stat, which has a line for each CPU and a number for each interrupt. */
int switch_count_read(Buffer *room, uint64_t *ret);
