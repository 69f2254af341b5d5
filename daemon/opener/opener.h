#pragma once

/* The daemon's side of the opener: a child process that keeps the capabilities, so that this one needs none. */

#include "daemon/opener/policy.h"

/* Forks it. The child copies `policy`, and nothing can widen that afterwards. */
int opener_start(const OpenerPolicy *policy, Error *error);
/* Its calls wait for the opener, and give -ETIMEDOUT after 20 s. Any thread may make them. */
const Access *opener_access(void);
/* For the loop, and only to open groups. Rather than wait it gives -EINPROGRESS, and the same request gets the answer
 * once it has come. For an opener that is stuck, it gives -ETIMEDOUT. */
const Access *opener_hasty_access(void);

/* A descriptor that hangs up when the opener has died, or -1 for none. It stays the opener's. */
int opener_watch_fd(void);
/* For the daemon's end: each call that is under way or still to come fails at once, but for the next two. */
void opener_abort(void);

/* Removes the control socket's file, which this process may no longer be allowed to. */
void opener_remove_socket(void);
/* Ends it and waits for it. */
void opener_stop(void);
