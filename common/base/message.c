#include "common/base/message.h"

#include <stdarg.h>

Message message_printf(const char *format, ...) {
    Message message;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message.text, sizeof(message.text), format, arguments);
    va_end(arguments);
    return message;
}
