#pragma once

/* Export gives the blocks of a range, a page at a time, from disk and from memory alike. */

#include "daemon/control/service.h"

void export_begin(Session *session, const Service *service, Call *call);
