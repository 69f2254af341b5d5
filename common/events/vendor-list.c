#include "common/events/vendor-list.h"

#include <ctype.h>
#include <math.h>

#include "common/base/quantity.h"
#include "common/base/text.h"

#define HEADER "[vendor-list]"
#define BLANKS " \t\r"
#define WORD_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_"

#define refuse_line(reader, error, format, ...) \
    error_set(error, EINVAL, "%s:%zu: " format, (reader)->path, (reader)->line, ##__VA_ARGS__)

bool vendor_name_is_valid(const char *name) {
    return strspn(name, WORD_CHARACTERS) > 0 && !name[strspn(name, WORD_CHARACTERS ".-")];
}

bool vendor_terms_are_valid(const char *terms) {
    for (;;) {
        char number[24];
        uint64_t value;
        size_t field = strspn(terms, WORD_CHARACTERS), length = strcspn(terms, ",");
        if (field == 0 || terms[field] != '=' ||
            !text_format(number, sizeof(number), "%.*s", (int)(length - field - 1), terms + field + 1) ||
            parse_u64(number, &value) < 0)
            return false;
        if (!terms[length])
            return true;
        terms += length + 1;
    }
}

bool vendor_event_set_scale(VendorEvent *event, const char *text) {
    char *unit;
    event->scale = strtod(text, &unit);
    /* A unit that starts like a number could not be told from the scale when it is written again. */
    return isfinite(event->scale) && event->scale > 0 && !isdigit((unsigned char)unit[0]) &&
           !unit[strspn(unit, WORD_CHARACTERS "/%")] && text_format(event->unit, sizeof(event->unit), "%s", unit);
}

static const char *skip_byte_order_mark(const char *text) {
    const char *rest = text_after(text, "\xef\xbb\xbf");
    return rest ? rest : text;
}

/* Moves to the start of the next line that is neither empty nor a comment, and returns its first character. */
static char peek_line(VendorReader *reader) {
    for (;;) {
        while (*reader->rest == ' ' || *reader->rest == '\t' || *reader->rest == '\r')
            reader->rest++;
        if (*reader->rest == '#' || *reader->rest == ';')
            reader->rest = strchrnul(reader->rest, '\n');
        if (*reader->rest != '\n')
            return *reader->rest;
        reader->rest++;
        reader->line++;
    }
}

static void skip_line(VendorReader *reader) {
    reader->rest = strchrnul(reader->rest, '\n');
}

/* Copies the line, without its comment and the blanks at its end. */
static int take_line(VendorReader *reader, char line[VENDOR_MAX_LINE + 1], Error *error) {
    const char *start = reader->rest;
    skip_line(reader);
    size_t length = 1;
    while (start + length < reader->rest && !(strchr("#;", start[length]) && strchr(BLANKS, start[length - 1])))
        length++;
    while (length > 1 && strchr(BLANKS, start[length - 1]))
        length--;
    if (length > VENDOR_MAX_LINE)
        return refuse_line(reader, error, "the line is longer than %d bytes", VENDOR_MAX_LINE);
    memcpy(line, start, length);
    line[length] = '\0';
    return 0;
}

bool vendor_list_begins(const char *text) {
    VendorReader reader = {.rest = skip_byte_order_mark(text)};
    peek_line(&reader);
    return strncasecmp(reader.rest, HEADER, strlen(HEADER)) == 0;
}

static int read_header_key(VendorReader *reader, bool *has_format, Error *error) {
    char key[VENDOR_MAX_LINE + 1];
    int r = take_line(reader, key, error);
    if (r < 0)
        return r;
    char *value = strchr(key, '=');
    if (!value)
        return refuse_line(reader, error, "expected 'key = value', or [pmu NAME] before the events");
    value += 1 + strspn(value + 1, BLANKS);
    key[strcspn(key, "=" BLANKS)] = '\0';

    if (strcasecmp(key, "format") == 0) {
        *has_format = true;
        return text_equal(value, "1") ? 0 : refuse_line(reader, error, "this version reads format 1, not '%s'", value);
    }
    bool is_models = strcasecmp(key, "models") == 0;
    if (!is_models && strcasecmp(key, "source") != 0)
        return refuse_line(reader, error, "unknown key '%s': there are format, models and source", key);
    text_format(is_models ? reader->models : reader->source, VENDOR_MAX_LINE + 1, "%s", value);
    return 0;
}

int vendor_reader_open(VendorReader *reader, const char *path, const char *text, Error *error) {
    *reader = (VendorReader){.path = path, .rest = skip_byte_order_mark(text), .line = 1};
    if (!vendor_list_begins(text))
        return refuse_line(reader, error, "a vendor's list starts with " HEADER);
    peek_line(reader);
    skip_line(reader);

    bool has_format = false;
    for (char first; (first = peek_line(reader)) && first != '[';) {
        int r = read_header_key(reader, &has_format, error);
        if (r < 0)
            return r;
    }
    if (!has_format || !reader->models[0])
        return refuse_line(reader, error, HEADER " has no '%s'", has_format ? "models" : "format");
    return 0;
}

static int read_pmu(VendorReader *reader, Error *error) {
    char line[VENDOR_MAX_LINE + 1];
    int r = take_line(reader, line, error);
    if (r < 0)
        return r;
    const char *name = strncasecmp(line, "[pmu ", 5) == 0 ? line + 5 : "";
    int length = (int)strspn(name, WORD_CHARACTERS "-*");
    reader->stem = (VendorEvent){0};
    if (length == 0 || !text_equal(name + length, "]") ||
        !text_format(reader->stem.pmu, sizeof(reader->stem.pmu), "%.*s", length, name))
        return refuse_line(reader, error, "expected [pmu NAME], with a name of at most %d bytes", VENDOR_MAX_WORD);
    return 0;
}

/* Reads "NAME [TERMS [SCALE]]". Returns 1 for an event, and 0 for a stem. */
static int read_event(VendorReader *reader, VendorEvent *ret, Error *error) {
    char line[VENDOR_MAX_LINE + 1], *more;
    int r = take_line(reader, line, error);
    if (r < 0)
        return r;
    const char *name = strtok_r(line, BLANKS, &more), *terms = strtok_r(NULL, BLANKS, &more);
    const char *scale = strtok_r(NULL, BLANKS, &more);
    bool continues = name[0] == '.', is_stem = !continues && text_ends_with(name, ".*");
    if (continues && !reader->stem.name[0])
        return refuse_line(reader, error, "'%s' follows no name that ends in .*", name);

    VendorEvent event = reader->stem;
    const char *stem_terms = continues ? reader->stem.terms : "";
    if (!text_format(event.name, sizeof(event.name), "%s%.*s", continues ? reader->stem.name : "",
                     (int)strlen(name) - (is_stem ? 2 : 0), name) ||
        !vendor_name_is_valid(event.name))
        return refuse_line(reader, error, "'%.80s' is not a name of up to %d letters, digits and _ . -", name,
                           VENDOR_MAX_NAME);
    if (!text_format(event.terms, sizeof(event.terms), "%s%s%s", stem_terms, continues && terms ? "," : "",
                     terms ? terms : "") ||
        !vendor_terms_are_valid(event.terms))
        return refuse_line(reader, error, "%s needs a code such as event=0xd1,umask=0x20, of at most %d bytes",
                           event.name, VENDOR_MAX_TERMS);
    if (!vendor_event_set_scale(&event, scale ? scale : "1") || strtok_r(NULL, BLANKS, &more) || (is_stem && scale))
        return refuse_line(reader, error, "only an event's scale and unit, such as 64Bytes, can follow the code");

    if (is_stem)
        reader->stem = event;
    else if (!continues)
        reader->stem.name[0] = '\0';
    *ret = event;
    return !is_stem;
}

/* Whether the line can be that of the event, or of its stem. This is all that a search does with most lines. */
static bool may_lead_to(const VendorReader *reader, const char *name) {
    const char *at = reader->rest;
    if (*at == '.' && !reader->stem.name[0])
        return false;
    if (*at == '.')
        name += strlen(reader->stem.name);
    while (*name && tolower((unsigned char)*at) == tolower((unsigned char)*name)) {
        at++;
        name++;
    }
    if (at > reader->rest && at[-1] == '.' && *at == '*')
        return true;
    return !*name && (!*at || isspace((unsigned char)*at));
}

int vendor_reader_next(VendorReader *reader, const char *name, VendorEvent *ret, Error *error) {
    for (char first; (first = peek_line(reader));) {
        int r = 0;
        if (first == '[') {
            r = read_pmu(reader, error);
        } else if (!name || may_lead_to(reader, name)) {
            r = read_event(reader, ret, error);
        } else {
            skip_line(reader);
            if (first != '.')
                reader->stem.name[0] = '\0';
        }
        if (r < 0 || (r > 0 && (!name || strcasecmp(name, ret->name) == 0)))
            return r;
    }
    return 0;
}

int vendor_list_check(VendorReader *reader, const char *path, const char *text, size_t length, Error *error) {
    VendorEvent event;
    int r = vendor_reader_open(reader, path, text, error);
    for (bool more = r >= 0; more; more = r > 0)
        r = vendor_reader_next(reader, NULL, &event, error);
    if (r >= 0 && reader->rest < text + length)
        return refuse_line(reader, error, "the line has a NUL byte");
    return r;
}
