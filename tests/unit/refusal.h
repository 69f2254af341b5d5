#pragma once

#include <string.h>

#include "common/base/error.h"
#include "tests/unit/numeric.h"

/* `call` may use an Error named `error`, and must fail with a message that has `words` in it. */
#define assert_refused(call, words) \
    do { \
        Error error = {""}; \
        int refusal_ = (call); \
        if (refusal_ >= 0 || !strstr(error.message, words)) \
            fail_msg("%s gave %d \"%s\", not a refusal with \"%s\"", #call, refusal_, error.message, words); \
    } while (0)

#define assert_accepted(call) \
    do { \
        Error error = {""}; \
        if ((call) < 0) \
            fail_msg("%s failed: %s", #call, error.message); \
    } while (0)
