#pragma once

/* The methods Add and Drop. Each waits for its turn to have the daemon plan again, and then for that plan. */

#include "daemon/control/service.h"

void additions_add(Session *session, const Service *service, Call *call);
void additions_drop(Session *session, const Service *service, Call *call);
