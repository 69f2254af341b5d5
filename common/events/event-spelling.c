#include "common/events/event-spelling.h"

#include <ctype.h>

#include "common/base/quantity.h"
#include "common/base/text.h"

#define HEX_DIGITS "0123456789abcdefABCDEF"
#define LEVELS (EXCLUDE_USER | EXCLUDE_KERNEL | EXCLUDE_HYPERVISOR)
#define SIDES (EXCLUDE_GUEST | EXCLUDE_HOST)

/* perf's own terms, which are no PMU's fields. The first kind leaves the count as it is. */
static const char *const IGNORED_TERMS[] = {"period", "percore", "metric-id", NULL};
static const char *const SAMPLING_TERMS[] = {
    "freq",        "time",          "call-graph",      "stack-size", "max-stack",    "nr",
    "branch_type", "inherit",       "no-inherit",      "overwrite",  "no-overwrite", "aux-output",
    "aux-action",  "ratio-to-prev", "aux-sample-size", NULL,
};

bool spelling_parse_raw(const char *word, uint64_t *ret) {
    if (word[0] != 'r')
        return false;
    const char *digits = text_after(word, "r0x") ? word + 3 : word + 1;
    size_t length = strspn(digits, HEX_DIGITS);
    if (length == 0 || length > 16 || digits[length])
        return false;
    *ret = strtoull(digits, NULL, 16);
    return true;
}

bool spelling_is_breakpoint(const char *text) {
    const char *address = text_after(text, "mem:");
    return address && isdigit((unsigned char)address[0]);
}

/* As in perf, the first modifier of a kind leaves out the others of that kind, and a later one lets its own back in. */
static uint32_t include_only(uint32_t exclusions, uint32_t kind, uint32_t named) {
    if (!(named & kind))
        return exclusions;
    if (!(exclusions & kind))
        exclusions |= kind;
    return exclusions & ~(named & kind);
}

/* `letters` has an event's modifiers and then, after a colon, those of its group. */
static void apply_modifiers(const char *letters, Spelling *spelling) {
    static const char in_order_of_bits[] = COUNTING_MODIFIERS;
    while (*letters) {
        uint32_t named = 0;
        for (letters += *letters == ':'; *letters && *letters != ':'; letters++) {
            const char *counting = strchr(in_order_of_bits, *letters);
            if (counting)
                named |= 1U << (counting - in_order_of_bits);
            spelling->pinned |= *letters == 'D';
            spelling->exclusive |= *letters == 'e';
        }
        spelling->exclusions = include_only(include_only(spelling->exclusions, LEVELS, named), SIDES, named);
        spelling->exclusions |= named & EXCLUDE_IDLE;
    }
}

/* The length of `text` without its modifiers. */
static size_t length_before_modifiers(const char *text, const char *modifiers) {
    for (size_t end = strlen(text);;) {
        size_t start = end;
        while (start > 0 && strchr(modifiers, text[start - 1]))
            start--;
        if (start < 2 || !strchr(":/", text[start - 1]))
            return end;
        if (text[start - 1] == '/')
            return start;
        /* Two colons follow a PMU of libpfm4's. */
        if (text[start - 2] == ':')
            return end;
        end = start - 1;
    }
}

static bool is_among(const char *const *words, const char *word) {
    while (*words && !text_equal(*words, word))
        words++;
    return *words != NULL;
}

/* Reads the value of name=, which may be in quotes and then hold commas. The first one counts. */
static const char *take_label(const char *at, Spelling *spelling) {
    const char *closing = at[0] == '\'' ? strchr(at + 1, '\'') : NULL;
    const char *start = closing ? at + 1 : at, *end = closing ? closing : strchrnul(at, ',');
    const char *next = strchrnul(end, ',');
    while (!closing && end > start && end[-1] == ' ')
        end--;
    if (!spelling->label[0])
        text_format(spelling->label, sizeof(spelling->label), "%.*s", (int)(end - start), start);
    return next;
}

static int add_term(char *term, Spelling *spelling, Error *error) {
    uint64_t number;
    char *value = strchr(term, '=');
    if (value)
        *value++ = '\0';
    if (is_among(IGNORED_TERMS, term))
        return 0;
    if (is_among(SAMPLING_TERMS, term))
        return error_set(error, EINVAL, "the term '%s' is for sampling, and pmud only counts", term);
    if (value && text_equal(term, "cpu"))
        return error_set(error, EINVAL, "an event has no CPUs of its own: leave out cpu=, and choose them for all");
    if (!term[0])
        return error_set(error, EINVAL, "a term has no name before its =");

    bool is_number = value && parse_u64(value, &number) >= 0;
    bool names_event = value && text_equal(term, "event") && !isdigit((unsigned char)value[0]) &&
                       value[strspn(value, HEX_DIGITS "?-")];
    if (value && !is_number && !names_event)
        return error_set(error, EINVAL, "'%s' needs a number, not '%s'", term, value);

    size_t used = strlen(spelling->terms);
    text_format(spelling->terms + used, sizeof(spelling->terms) - used, "%s%s%s%s", used > 0 ? "," : "",
                names_event ? value : term, is_number ? "=" : "", is_number ? value : "");
    return 0;
}

static int read_terms(const char *at, Spelling *spelling, Error *error) {
    for (at += strspn(at, ", "); *at; at += strspn(at, ", ")) {
        const char *label = text_after(at, "name");
        if (label && label[strspn(label, " ")] == '=') {
            const char *value = strchr(label, '=') + 1;
            at = take_label(value + strspn(value, " "), spelling);
            continue;
        }
        char term[EVENT_MAX_SPELLING + 1] = "";
        for (size_t length = 0; *at && *at != ','; at++)
            if (*at != ' ')
                term[length++] = *at;
        int r = add_term(term, spelling, error);
        if (r < 0)
            return r;
    }
    return 0;
}

int spelling_parse(const char *text, const char *modifiers, Spelling *ret, Error *error) {
    Spelling spelling = {0};
    if (!text_format(spelling.head, sizeof(spelling.head), "%s", text))
        return error_set(error, EINVAL, "the event '%.40s...' is longer than %d bytes", text, EVENT_MAX_SPELLING);
    if (!text_is_printable(text))
        return error_set(error, EINVAL, "the event '%s' has control characters or is not UTF-8", text);

    size_t length = length_before_modifiers(text, modifiers);
    apply_modifiers(text + length, &spelling);
    spelling.head[length] = '\0';

    char *opening = strchr(spelling.head, '/');
    if (opening && !spelling_is_breakpoint(text)) {
        char *closing = strchr(opening + 1, '/');
        if (opening == spelling.head || !closing || closing[1])
            return error_set(error, EINVAL, "'%s' is not of the form pmu/event/ or pmu/field=value,.../", text);
        *opening = *closing = '\0';
        spelling.has_slashes = true;
        int r = read_terms(opening + 1, &spelling, error);
        if (r < 0)
            return r;
    }
    *ret = spelling;
    return 0;
}
