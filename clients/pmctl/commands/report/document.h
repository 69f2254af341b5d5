#pragma once

#include "clients/pmctl/view/request.h"

/* All that the page shows, for the request's range and CPUs, with heatmaps `by` that rollup. `events` is --events, or
 * NULL. The caller owns
 * `*ret`. */
int document_build(Request *request, const char *events, Rollup by, json_t **ret, Error *error);
