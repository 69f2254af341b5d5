#include "clients/pmctl/text/number.h"

#include <math.h>

#include "common/base/text.h"

static const Quantity NO_VALUE = {"-"};

Quantity format_count(double count) {
    char digits[24];
    if (!isfinite(count) || !text_format(digits, sizeof(digits), "%.0f", fabs(count)))
        return format_number(count);
    Quantity number = {0};
    size_t length = strlen(digits), at = 0;
    if (count < -0.5)
        number.text[at++] = '-';
    for (size_t i = 0; i < length; i++) {
        if (i > 0 && (length - i) % 3 == 0)
            number.text[at++] = ',';
        number.text[at++] = digits[i];
    }
    return number;
}

Quantity format_share(double share) {
    double percent = share * 100;
    if (!isfinite(percent))
        return NO_VALUE;
    Quantity number;
    if (percent > 0 && percent < 0.005)
        return (Quantity){"<.01%"};
    if (percent == 0 || fabs(percent) >= 999.5)
        text_format(number.text, sizeof(number.text), "%s%%", format_number(percent).text);
    else
        text_format(number.text, sizeof(number.text), "%.*f%%", decimals_for_three_digits(fabs(percent)), percent);
    return number;
}

Quantity format_metric(double value, const char *unit) {
    return unit && text_equal(unit, "%") ? format_share(value) : format_number(value);
}

Quantity format_rate(double per_second, const char *unit) {
    return unit_is_time(unit) ? format_share(per_second / NS_PER_SECOND) : format_number(per_second);
}

bool unit_is_time(const char *unit) {
    return unit && text_equal(unit, "ns");
}

Quantity format_coverage(double coverage) {
    if (!isfinite(coverage))
        return NO_VALUE;
    if (coverage <= 0)
        return (Quantity){"0%"};
    if (!is_estimate(coverage))
        return (Quantity){"100%"};
    Quantity number;
    text_format(number.text, sizeof(number.text), "%.0f%%", fmin(fmax(round(coverage * 100), 1), 99));
    return number;
}

Quantity mark_estimate(Quantity number, bool estimated) {
    if (!estimated || text_equal(number.text, NO_VALUE.text))
        return number;
    Quantity marked;
    text_format(marked.text, sizeof(marked.text), "~%s", number.text);
    return marked;
}
