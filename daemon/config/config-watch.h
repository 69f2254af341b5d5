#pragma once

/* Notices that the configuration's files have changed. It polls, since a ConfigMap changes by a link far above the
 * files, and a Kubernetes node often has no inotify instance left. */

#include "daemon/config/config.h"

/* Digests of the files' identities, sizes and times. */
typedef struct ConfigWatch {
    uint64_t loaded;
    uint64_t last_seen;
} ConfigWatch;

/* Takes the files as they are now for those that were loaded. */
void config_watch_start(ConfigWatch *watch, const Config *config);
/* Call it about once a second. True once for each change, as soon as the files have stayed the same between two calls.
 */
bool config_watch_poll(ConfigWatch *watch, const Config *config);
