#pragma once

#include <errno.h>

#include "common/base/macros.h"

/* The words that go with a negative errno on their way up to the one place that logs. */
typedef struct Error {
    char message[1024];
} Error;

/* `%m` stands for `errnum`, which may have either sign. */
void error_format(Error *error, int errnum, const char *format, ...) PRINTF_LIKE(3, 4);
/* Puts "CONTEXT: " before the message. */
void error_prepend(Error *error, const char *format, ...) PRINTF_LIKE(2, 3);

static inline int error_code(int errnum) {
    return errnum < 0 ? errnum : errnum > 0 ? -errnum : -1;
}

/* These evaluate to the negative errno. They are macros so that analysers see that it is negative. */
#define error_set(error, errnum, ...) \
    ({ \
        int code_ = error_code(errnum); \
        error_format(error, code_, __VA_ARGS__); \
        if (code_ >= 0) \
            __builtin_unreachable(); \
        code_; \
    })
#define error_context(error, errnum, ...) (error_prepend(error, __VA_ARGS__), error_code(errnum))
#define error_no_memory(error) error_set(error, ENOMEM, "out of memory")
