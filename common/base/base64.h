#pragma once

#include "common/base/buffer.h"

void buffer_append_base64(Buffer *buffer, const void *bytes, size_t size);
