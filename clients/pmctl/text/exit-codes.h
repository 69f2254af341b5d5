#pragma once

#include "common/base/error.h"

/* Codes beyond errno's. Any other failure exits 1. */
enum {
    ERROR_USAGE = 4096,     /* exits 2 */
    ERROR_RELOADED,         /* exits 1: a series was there when the command began, and has gone */
    ERROR_NOT_EXECUTABLE,   /* exits 126 */
    ERROR_PROGRAM_NOT_FOUND /* exits 127 */
};

#define usage_error(error, ...) error_set(error, ERROR_USAGE, __VA_ARGS__)
