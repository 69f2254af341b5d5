#pragma once

#include "daemon/opener/policy.h"

/* The opener process: answers requests until the daemon closes its end. Returns the exit status. */
int opener_serve(int socket_fd, const OpenerPolicy *policy);
