#pragma once

/* The user that the daemon runs as, and the group that may use its socket. */
#define SERVICE_ACCOUNT "pmud"
