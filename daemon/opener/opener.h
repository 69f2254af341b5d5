#pragma once

/* The daemon's side of the opener: a child process that keeps the capabilities, so that this one needs none. */

#include "daemon/opener/policy.h"

/* Forks it. The child copies `policy`, and nothing can widen that afterwards. */
int opener_start(const OpenerPolicy *policy, Error *error);
const Access *opener_access(void);

/* A descriptor that becomes readable only when the opener has died, or -1 for none. It stays the opener's. */
int opener_watch_fd(void);

/* Removes the control socket's file, which this process may no longer be allowed to. */
void opener_remove_socket(void);
/* Ends it and waits for it. */
void opener_stop(void);
