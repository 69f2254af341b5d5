#pragma once

#include "clients/pmctl/cli/command.h"

/* `stat -- CMD`: the daemon's totals after the command, less those before it. Returns the command's status. */
int stat_run(const Invocation *call, Error *error);
