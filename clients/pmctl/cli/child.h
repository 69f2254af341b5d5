#pragma once

/* Runs the CMD of "-- CMD". It is forked first and held, so that counters can be attached before it starts. */

#include <sys/types.h>

#include "common/base/error.h"

typedef struct Child {
    pid_t pid;   /* 0 when there is none. */
    int channel; /* Owned while `pid` is set. It releases the child, and brings back why exec failed. */
    char **program;
} Child;

int child_prepare(Child *child, char **program, Error *error);
/* Lets it exec, and waits for its end. Meanwhile Ctrl-C ends only the command, and signals sent to us are passed on.
 * Returns the status as a shell gives it (128 + N after signal N), or a negative code that makes pmctl exit 126 or
 * 127 when the command could not be run. */
int child_run(Child *child, Error *error);
/* Ends a child that was never run. */
void child_done(Child *child);

static inline void child_done_cleanup(Child *child) {
    child_done(child);
}
