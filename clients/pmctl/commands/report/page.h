#pragma once

#include "clients/pmctl/commands/report/subject.h"

/* Fills an empty buffer with one HTML page that needs nothing else. */
int page_render(const Subject *subject, Buffer *page, Error *error);
