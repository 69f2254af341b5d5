#pragma once

#include "common/base/macros.h"

/* A sentence or two for the user that is no failure of the caller: a reason, a warning or a hint. Zero is empty. */
typedef struct Message {
    char text[1024];
} Message;

/* Cuts off what does not fit. */
Message message_printf(const char *format, ...) PRINTF_LIKE(1, 2);
