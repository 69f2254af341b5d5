#include "common/events/ini-file.h"

#include <ctype.h>
#include <ini.h>

#include "common/base/quantity.h"
#include "common/base/suggest.h"
#include "common/base/text.h"

/* inih reports neither a section's start nor a line's number, so the reader counts lines, and marks a section's
 * start and a list's continuation with keys that no file can hold. */
#define SECTION_MARK "\x01"
#define CONTINUATION_MARK "\x02"
#define BLANKS " \t"

enum {
    SECTION_HEADER_MAX = 49 /* inih cuts longer ones silently. */
};

typedef struct Parser {
    const IniSchema *schema;
    const char *path;
    const char *cursor;
    unsigned line;
    bool section_started;

    const IniSection *section;
    void *object;
    unsigned section_line;
    uint64_t keys_seen;

    /* A list whose last line ended in a comma. */
    const IniKey *open_key;
    unsigned open_line;
    Buffer open_value;

    int result;
    Error *error;
} Parser;

static int fail_at(Parser *parser, unsigned line, int r) {
    parser->result = error_context(parser->error, r, "%s:%u", parser->path, line);
    return parser->result;
}

static int make_value(Parser *parser, const char *text, unsigned line, IniValue *ret) {
    Arena *arena = parser->schema->arena;
    char *copy = arena_strdup(arena, text);
    const char *origin = arena_printf(arena, "%s:%u", parser->path, line);
    if (!copy || !origin)
        return error_no_memory(parser->error);
    for (char *tab = copy; (tab = strchr(tab, '\t'));)
        *tab = ' ';
    if (!text_is_printable(copy))
        return error_set(parser->error, EINVAL, "'%s' has control characters or is not UTF-8", copy);

    size_t length = strlen(copy);
    bool quoted = length >= 2 && strchr("\"'", copy[0]) && strchr(copy + 1, copy[0]) == copy + length - 1;
    const char *unquoted = quoted ? arena_strndup(arena, copy + 1, length - 2) : copy;
    *ret = (IniValue){.arena = arena, .text = unquoted, .quoted = copy, .origin = origin, .error = parser->error};
    return unquoted ? 0 : error_no_memory(parser->error);
}

static int assign(Parser *parser, const IniKey *key, const char *text, unsigned line) {
    IniValue value;
    int r = make_value(parser, text, line, &value);
    if (r < 0)
        return fail_at(parser, line, r);

    uint64_t bit = UINT64_C(1) << (key - parser->section->keys);
    value.repeated = parser->keys_seen & bit;
    parser->keys_seen |= bit;
    if (value.repeated && !key->is_list)
        r = error_set(parser->error, EINVAL, "it is set twice in this section");
    else
        r = key->parse(&value, (char *)parser->object + key->offset);
    return r < 0 ? fail_at(parser, line, error_context(parser->error, r, "%s", key->name)) : 0;
}

static int close_list(Parser *parser) {
    const IniKey *key = TAKE(parser->open_key);
    if (!key)
        return 0;
    if (parser->open_value.failed)
        return fail_at(parser, parser->open_line, error_no_memory(parser->error));
    int r = assign(parser, key, buffer_text(&parser->open_value), parser->open_line);
    buffer_clear(&parser->open_value);
    return r;
}

static int extend_list(Parser *parser, const char *text) {
    buffer_puts(&parser->open_value, text);
    return text_ends_with(text, ",") ? 0 : close_list(parser);
}

static int close_section(Parser *parser) {
    int r = close_list(parser);
    if (r < 0 || !parser->section || !parser->section->end)
        return r;
    r = parser->section->end(parser->schema->root, parser->object, parser->error);
    return r < 0 ? fail_at(parser, parser->section_line, r) : 0;
}

static int open_section(Parser *parser, const char *header) {
    char kind[SECTION_HEADER_MAX + 1], name[SECTION_HEADER_MAX + 1];
    header += strspn(header, BLANKS);
    size_t length = strcspn(header, BLANKS);
    text_format(kind, sizeof(kind), "%.*s", (int)length, header);
    text_format(name, sizeof(name), "%s", header + length + strspn(header + length, BLANKS));
    for (length = strlen(name); length > 0 && strchr(BLANKS, name[length - 1]);)
        name[--length] = '\0';

    Suggestion suggestion = {.typed = kind};
    const IniSection *section = parser->schema->sections;
    for (; section->kind && strcasecmp(section->kind, kind) != 0; section++)
        suggestion_offer(&suggestion, section->kind);
    if (!section->kind)
        return error_set(parser->error, EINVAL, "unknown section [%s]%s", kind, suggestion_phrase(&suggestion));

    IniValue value;
    int r = make_value(parser, name, parser->line, &value);
    if (r < 0)
        return r;
    if (section->named != (value.text[0] != '\0'))
        return error_set(parser->error, EINVAL, "write this section as [%s%s]", section->kind,
                         section->named ? " NAME" : "");

    parser->section = section;
    parser->section_line = parser->line;
    parser->keys_seen = 0;
    return section->begin(parser->schema->root, &value, &parser->object);
}

static const IniKey *find_key(const IniSection *section, const char *typed) {
    for (const IniKey *key = section->keys; key->name; key++) {
        size_t i = 0;
        while (key->name[i] && key->name[i] == (typed[i] == '-' ? '_' : tolower((unsigned char)typed[i])))
            i++;
        if (!key->name[i] && !typed[i])
            return key;
    }
    return NULL;
}

static int refuse_key(Parser *parser, const char *typed) {
    const IniSection *current = parser->section;
    Suggestion suggestion = {.typed = typed};
    for (const IniKey *key = current ? current->keys : NULL; key && key->name; key++)
        suggestion_offer(&suggestion, key->name);
    if (!suggestion.best[0])
        for (const IniSection *section = parser->schema->sections; section->kind; section++)
            if (find_key(section, typed))
                return error_set(parser->error, EINVAL, "'%s' belongs in a [%s] section", typed, section->kind);
    if (!current)
        return error_set(parser->error, EINVAL, "'%s' comes before any [section]", typed);
    return error_set(parser->error, EINVAL, "unknown key '%s' in [%s]%s", typed, current->kind,
                     suggestion_phrase(&suggestion));
}

static int take_item(Parser *parser, const char *header, const char *name, const char *text) {
    if (text_equal(name, CONTINUATION_MARK))
        return extend_list(parser, text);

    bool starts_section = text_equal(name, SECTION_MARK);
    int r = starts_section ? close_section(parser) : close_list(parser);
    if (r < 0)
        return r;
    if (starts_section) {
        r = open_section(parser, header);
        return r < 0 ? fail_at(parser, parser->line, r) : 0;
    }

    const IniKey *key = parser->section ? find_key(parser->section, name) : NULL;
    if (!key)
        return fail_at(parser, parser->line, refuse_key(parser, name));
    if (!key->is_list)
        return assign(parser, key, text, parser->line);
    parser->open_key = key;
    parser->open_line = parser->line;
    return extend_list(parser, text);
}

static int on_item(void *parser, const char *header, const char *name, const char *text) {
    return take_item(parser, header, name, text) >= 0;
}

static bool continues_list(const Parser *parser, const char *line) {
    if (!parser->open_key || strchr("[#;\r\n", line[0]))
        return false;
    const char *after_word = line;
    while (isalnum((unsigned char)*after_word) || *after_word == '_' || *after_word == '-')
        after_word++;
    return after_word[strspn(after_word, BLANKS)] != '=';
}

/* Refuses what inih would drop without a word. */
static int check_line(const char *line, size_t length, Error *error) {
    if (line[0] == SECTION_MARK[0] || line[0] == CONTINUATION_MARK[0])
        return error_set(error, EINVAL, "the line starts with a control character");
    if (line[0] != '[')
        return 0;
    const char *end = memchr(line, ']', length);
    if (!end)
        return error_set(error, EINVAL, "the section header has no closing ]");
    if (end - line - 1 > SECTION_HEADER_MAX)
        return error_set(error, EINVAL, "the section header is longer than %d bytes", SECTION_HEADER_MAX);
    if (!strchr("#;\r\n", end[1 + strspn(end + 1, BLANKS)]))
        return error_set(error, EINVAL, "text follows the section header; put it on a line of its own");
    return 0;
}

static char *next_line(char *destination, int size, void *userdata) {
    Parser *parser = userdata;
    if (parser->section_started) {
        parser->section_started = false;
        text_format(destination, (size_t)size, SECTION_MARK "=");
        return destination;
    }
    if (!*parser->cursor)
        return NULL;

    const char *line = parser->cursor + strspn(parser->cursor, BLANKS "\f\v");
    size_t length = strcspn(line, "\r\n");
    parser->cursor = line + length + (line[length] != '\0') + (text_after(line + length, "\r\n") != NULL);
    parser->line++;
    int r = check_line(line, length, parser->error);
    if (r < 0) {
        fail_at(parser, parser->line, r);
        return NULL;
    }
    parser->section_started = line[0] == '[';
    text_format(destination, (size_t)size, "%s%.*s", continues_list(parser, line) ? CONTINUATION_MARK "=" : "",
                (int)length, line);
    return destination;
}

/* Text that was copied from a web page has no-break spaces, which look like any other. */
static void replace_no_break_spaces(char *text) {
    char *kept = text;
    for (; *text; text++) {
        bool is_no_break = text_after(text, "\xc2\xa0") != NULL;
        *kept++ = (char)(is_no_break ? ' ' : *text);
        text += is_no_break;
    }
    *kept = '\0';
}

int ini_file_parse(const IniSchema *schema, const char *path, const char *text, size_t length, Error *error) {
    static char comment_marks[] = ";#";
    if (memchr(text, '\0', length))
        return error_set(error, EINVAL, "%s has NUL bytes, as UTF-16 does: save it as UTF-8", path);

    ini_allow_multiline = false; /* Or an indented key would continue the value above it. */
    ini_allow_bom = false;       /* The reader must see the first line without it. */
    ini_stop_on_first_error = true;
    ini_inline_comment_prefixes = comment_marks;
    ini_use_stack = false;
    ini_allow_realloc = false;
    ini_max_line = ini_initial_alloc = (int)length + 8;

    const char *after_mark = text_after(text, "\xef\xbb\xbf");
    CLEANUP(free) char *plain = strdup(after_mark ? after_mark : text);
    if (!plain)
        return error_no_memory(error);
    replace_no_break_spaces(plain);

    Parser parser = {.schema = schema, .path = path, .cursor = plain, .error = error};
    int bad_line = ini_parse_stream(next_line, &parser, on_item, &parser);
    if (parser.result == 0 && bad_line < 0)
        parser.result = error_no_memory(error);
    else if (parser.result == 0 && bad_line > 0)
        fail_at(&parser, parser.line,
                error_set(error, EINVAL, "expected 'key = value' or '[section]'; a list goes on only after a comma"));
    else if (parser.result == 0)
        close_section(&parser);
    buffer_done(&parser.open_value);
    return parser.result;
}

int ini_file_read(const IniSchema *schema, const Access *access, const char *path, Error *error) {
    CLEANUP(buffer_done) Buffer contents = {0};
    int r = file_read(access, path, &contents, error);
    return r < 0 ? r : ini_file_parse(schema, path, buffer_text(&contents), contents.length, error);
}

int ini_string(const IniValue *value, void *field) {
    *(const char **)field = value->text[0] ? value->text : NULL;
    return 0;
}

int ini_boolean(const IniValue *value, void *field) {
    return parse_boolean(value->text, field, value->error);
}

int ini_words(const IniValue *value, void *field) {
    StringList *list = field;
    if (!value->repeated)
        *list = (StringList){0};
    return string_list_split(value->arena, list, value->text) < 0 ? error_no_memory(value->error) : 0;
}
