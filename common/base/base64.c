#include "common/base/base64.h"

#include <netinet/in.h>
#include <resolv.h>

void buffer_append_base64(Buffer *buffer, const void *bytes, size_t size) {
    size_t length = (size + 2) / 3 * 4;
    char *text = buffer_reserve(buffer, length + 1);
    if (text && b64_ntop(bytes, size, text, length + 1) >= 0)
        buffer->length += length;
    else
        buffer->failed = true;
}
