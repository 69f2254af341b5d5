#pragma once

#include "common/events/vendor-list.h"

typedef LIST(VendorEvent) VendorEvents;

/* Appends the events as a vendor's list, and leaves them sorted. Fails with -EINVAL for `models` or a `source` that
 * a list cannot hold. */
int vendor_list_write(Buffer *text, const char *models, const char *source, VendorEvents *events, Error *error);
