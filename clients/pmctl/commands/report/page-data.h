#pragma once

#include "clients/pmctl/commands/report/subject.h"

/* All that the page shows, in about `cells` values. `sheets` has each rollup over time, `whole` has them over the whole
 * range, and a finding's `sheets` have the time before it and its own. The caller owns `*ret`. */
int page_data_build(const Subject *subject, size_t cells, json_t **ret, Error *error);
