#pragma once

#include <jansson.h>

#include "common/base/buffer.h"

/* Appends one HTML page that needs nothing else. Check `page->failed`. */
void page_render(const json_t *document, Buffer *page);
