#pragma once

/* Runs a parser on a file that any user may have written, in a child of its own.
 *
 * The child has no capability, is `nobody` if we are root, and may make no system call but to get memory and to exit.
 * All that it can leave behind is what it writes to memory that the caller has mapped as shared. */

#include "common/base/macros.h"

enum {
    SANDBOX_MEMORY_BYTES = 48 << 20
};

/* Returns 0, or a negative errno above -200. */
typedef int (*FileParser)(const void *bytes, size_t size, void *userdata);

typedef struct SandboxLimits {
    uint64_t file_bytes;
    uint64_t time_ns;
} SandboxLimits;

/* `fd` is borrowed. Returns what the parser did, or: -EFBIG and -ETIME beyond the limits, -EFAULT when the parser
 * crashed, and -EPERM when the sandbox could not be made, in which case the parser has not run. */
int sandbox_parse(int fd, SandboxLimits limits, FileParser parse, void *userdata);
