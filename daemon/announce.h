#pragma once

/* What the daemon says of itself in the log and to systemd. */

#include "daemon/runtime/listeners.h"
#include "daemon/status/status.h"

/* Logs the notices that `previous`, which may be NULL, did not have. */
void announce_notices(const Setup *setup, const Setup *previous);
/* Logs what `pmctl add` has brought, and what has ended. */
void announce_additions(const Setup *setup, const Setup *previous);
/* With the `previous` settings, it logs only the warnings that those did not call for. */
void announce_listeners(const Listeners *listeners, const HttpConfig *config, const HttpConfig *previous);
/* Sets the unit's status text. With an `occasion`, logs it too. */
void announce_activity(const Store *store, const Status *status, const char *occasion);
