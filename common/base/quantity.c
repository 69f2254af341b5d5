#include "common/base/quantity.h"

#include <ctype.h>
#include <math.h>

#include "common/base/text.h"

typedef struct Unit {
    const char *spellings; /* Between spaces. */
    uint64_t factor;
} Unit;

static const Unit TIME_UNITS[] = {
    {" us usec ", NS_PER_US},
    {" ms msec ", NS_PER_MS},
    {" s sec secs second seconds ", NS_PER_SECOND},
    {" m min mins minute minutes ", NS_PER_MINUTE},
    {" h hr hour hours ", NS_PER_HOUR},
    {" d day days ", 24 * NS_PER_HOUR},
    {0},
};

static const Unit SIZE_UNITS[] = {
    {"  b ", 1}, {" k kb kib ", 1 << 10}, {" m mb mib ", 1 << 20}, {" g gb gib ", 1 << 30}, {0},
};

static const Unit PERCENT_UNITS[] = {{" % ", 1}, {0}};

/* Reads one number with its unit, and moves `*cursor` past it. */
static bool take_amount(const char **cursor, const Unit *units, double *ret) {
    const char *at = *cursor;
    char digits[32], word[16], *end;
    size_t length = strspn(at, "0123456789.");
    if (length == 0 || !text_format(digits, sizeof(digits), "%.*s", (int)length, at))
        return false;
    double number = strtod(digits, &end);
    if (*end)
        return false;

    at += length;
    at += strspn(at, " \t");
    length = strcspn(at, "0123456789. \t");
    if (!text_format(word, sizeof(word), " %.*s ", (int)length, at))
        return false;
    for (const Unit *unit = units; unit->spellings; unit++) {
        if (strcasestr(unit->spellings, word)) {
            *ret = number * (double)unit->factor;
            *cursor = at + length + strspn(at + length, " \t");
            return true;
        }
    }
    return false;
}

int parse_duration(const char *text, uint64_t *ret_ns, Error *error) {
    double total = 0, part;
    const char *cursor = text;
    while (take_amount(&cursor, TIME_UNITS, &part))
        total += part;
    if (!text_equal(text, "0") && (cursor == text || *cursor))
        return error_set(error, EINVAL, "'%s' is not a duration: write a number and a unit, as in 100ms, 5s or 10m",
                         text);
    if (total > 1e18)
        return error_set(error, ERANGE, "the duration '%s' is too long", text);
    *ret_ns = (uint64_t)llround(total);
    return 0;
}

int parse_size(const char *text, uint64_t *ret_bytes, Error *error) {
    double bytes;
    const char *cursor = text;
    if (!take_amount(&cursor, SIZE_UNITS, &bytes) || *cursor || bytes > 1e18)
        return error_set(error, EINVAL, "'%s' is not a size: write it as in 512K, 64M or 1G", text);
    *ret_bytes = (uint64_t)bytes;
    return 0;
}

int parse_percent(const char *text, double *ret_share, Error *error) {
    double percent;
    const char *cursor = text;
    if (!take_amount(&cursor, PERCENT_UNITS, &percent) || *cursor || percent <= 0 || percent > 100)
        return error_set(error, EINVAL, "'%s' is not a percentage above 0%% and up to 100%%, such as 0.5%%", text);
    *ret_share = percent / 100;
    return 0;
}

int parse_boolean(const char *text, bool *ret, Error *error) {
    static const char *const words[] = {"no", "yes", "false", "true", "off", "on", "0", "1"};
    for (size_t i = 0; i < ELEMENTS(words); i++) {
        if (strcasecmp(text, words[i]) == 0) {
            *ret = i % 2;
            return 0;
        }
    }
    return error_set(error, EINVAL, "'%s' is neither yes nor no", text);
}

int parse_u64(const char *text, uint64_t *ret) {
    char *end;
    if (!isdigit((unsigned char)text[0]))
        return -EINVAL;
    errno = 0;
    uint64_t value = strtoull(text, &end, strncasecmp(text, "0x", 2) == 0 ? 16 : 10);
    if (errno || *end)
        return -EINVAL;
    *ret = value;
    return 0;
}

int parse_count(const char *text, uint64_t min, uint64_t max, uint64_t *ret, Error *error) {
    uint64_t value;
    if (parse_u64(text, &value) < 0 || value < min || value > max)
        return error_set(error, EINVAL, "'%s' is not a whole number from %ju to %ju", text, (uintmax_t)min,
                         (uintmax_t)max);
    *ret = value;
    return 0;
}

/* `units` rises. One decimal at most, and none when it would be 0. */
static Quantity format_amount(uint64_t amount, const Unit *units, size_t count) {
    const Unit *unit = units;
    while (unit + 1 < units + count && amount >= unit[1].factor)
        unit++;
    Quantity quantity;
    text_format(quantity.text, sizeof(quantity.text), "%.12g%s", round((double)amount * 10 / (double)unit->factor) / 10,
                unit->spellings);
    return quantity;
}

Quantity format_duration(uint64_t ns) {
    static const Unit units[] = {
        {"us", NS_PER_US}, {"ms", NS_PER_MS}, {"s", NS_PER_SECOND}, {"m", NS_PER_MINUTE}, {"h", NS_PER_HOUR},
    };
    return format_amount(ns, units, ELEMENTS(units));
}

Quantity format_size(uint64_t bytes) {
    static const Unit units[] = {{" B", 1}, {" KiB", 1 << 10}, {" MiB", 1 << 20}, {" GiB", 1 << 30}};
    return format_amount(bytes, units, ELEMENTS(units));
}

int decimals_for_three_digits(double size) {
    if (size < 9.995)
        return 2;
    return size < 99.95 ? 1 : 0;
}

Quantity format_number(double value) {
    static const char *const prefixes[] = {"", "k", "M", "G", "T", "P", "E"};
    if (!isfinite(value))
        return (Quantity){"-"};
    if (value == 0)
        return (Quantity){"0"};

    size_t step = 0;
    for (; fabs(value) >= 999.5 && step + 1 < ELEMENTS(prefixes); step++)
        value /= 1000;
    double size = fabs(value);
    Quantity number;
    if (size < 0.0005 || size >= 999.5)
        text_format(number.text, sizeof(number.text), "%.0e%s", value, prefixes[step]);
    else
        text_format(number.text, sizeof(number.text), "%.*f%s", size < 0.9995 ? 3 : decimals_for_three_digits(size),
                    value, prefixes[step]);
    return number;
}
