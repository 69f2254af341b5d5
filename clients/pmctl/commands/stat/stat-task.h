#pragma once

#include "clients/pmctl/cli/command.h"

/* `stat --task -- CMD`: counts the command and its children, with no daemon. Returns the command's exit status. */
int stat_task(const Invocation *call, Error *error);
