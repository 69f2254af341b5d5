#pragma once

#include "clients/pmctl/commands/report/subject.h"

/* What --json prints: the findings, and the history in equal steps. The caller owns `*ret`. */
int export_build(const Subject *subject, json_t **ret, Error *error);
