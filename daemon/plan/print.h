#pragma once

#include "daemon/setup.h"

/* The output of --check. */
int plan_print(const Setup *setup, Error *error);
