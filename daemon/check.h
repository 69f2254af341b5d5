#pragma once

#include "daemon/plan/setup.h"

/* The output of --check. */
int plan_print(const Setup *setup, Error *error);
