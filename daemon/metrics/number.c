#include "daemon/metrics/number.h"

#include <math.h>
#include <string.h>

#include "common/base/macros.h"

#define TEN_TO_18 UINT64_C(1000000000000000000)

static char *write_digits(char *at, uint64_t value, size_t count) {
    char *digit = at + count;
    for (; digit - at >= 2; value /= 100) {
        unsigned pair = (unsigned)(value % 100);
        *--digit = (char)('0' + pair % 10);
        *--digit = (char)('0' + pair / 10);
    }
    if (digit > at)
        *at = (char)('0' + value);
    return at + count;
}

char *number_write_whole(char *at, Wide value) {
    if (value >= TEN_TO_18)
        return write_digits(number_write_whole(at, value / TEN_TO_18), (uint64_t)(value % TEN_TO_18), 18);
    size_t count = 1;
    for (uint64_t limit = 10; (uint64_t)value >= limit; limit *= 10)
        count++;
    return write_digits(at, (uint64_t)value, count);
}

char *number_write_billionths(char *at, Wide billionths) {
    Wide whole = billionths >> 64 ? billionths / NS_PER_SECOND : (uint64_t)billionths / NS_PER_SECOND;
    uint64_t millionths = (uint64_t)(billionths - whole * NS_PER_SECOND) / 1000;
    at = number_write_whole(at, whole);
    if (millionths == 0)
        return at;
    *at++ = '.';
    for (at = write_digits(at, millionths, 6); at[-1] == '0';)
        at--;
    return at;
}

char *number_write_real(char *at, double value) {
    if (value == 0 || (value >= 0.01 && value < 1e18))
        return number_write_billionths(at, (Wide)(uint64_t)value * NS_PER_SECOND +
                                               (uint64_t)((value - floor(value)) * 1e9 + 500));
    if (!isfinite(value))
        return stpcpy(at, isnan(value) ? "NaN" : value > 0 ? "+Inf" : "-Inf");
    return at + snprintf(at, NUMBER_MAX_LENGTH, "%.9g", value);
}
