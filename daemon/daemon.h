#pragma once

/* The running daemon: it puts the parts together, reloads them, and takes them apart. */

#include "daemon/plan/setup.h"

/* Takes `setup`, which is loaded and no more. Returns 0 once it has been told to stop. */
int daemon_run(const Options *options, Setup *setup, Error *error);
