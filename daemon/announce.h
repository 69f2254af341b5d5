#pragma once

/* What the daemon says of itself in the log and to systemd. */

#include "daemon/sampler/sampler.h"
#include "daemon/runtime/listeners.h"

/* Logs the notices that `previous`, which may be NULL, did not have. */
void announce_notices(const Setup *setup, const Setup *previous);
void announce_listeners(const Listeners *listeners, const HttpConfig *config);
/* Sets the unit's status text. With an `occasion`, logs it too. */
void announce_activity(const Sampler *sampler, const char *occasion);
