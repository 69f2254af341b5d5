#pragma once

#include "daemon/plan/setup.h"

/* Fills `setup->notices` with what is missing or limited in its plan, the most important first. */
int plan_notices(Setup *setup, Error *error);
