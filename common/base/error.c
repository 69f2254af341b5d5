#include "common/base/error.h"

#include <stdarg.h>
#include <string.h>

void error_format(Error *error, int errnum, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    errno = abs(errnum);
    vsnprintf(error->message, sizeof(error->message), format, arguments);
    va_end(arguments);
}

void error_prepend(Error *error, const char *format, ...) {
    Error cause = *error, context;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(context.message, sizeof(context.message), format, arguments);
    va_end(arguments);
    error_format(error, 0, "%s: %s", context.message, cause.message);
}
