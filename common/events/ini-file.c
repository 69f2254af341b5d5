#include "common/events/ini-file.h"

#include <ctype.h>

#include "common/base/quantity.h"
#include "common/base/suggest.h"
#include "common/base/text.h"

#define BLANKS " \t"
#define WHITESPACE BLANKS "\f\v"
#define COMMENT_MARKS "#;"

typedef struct Parser {
    const IniSchema *schema;
    const char *path;
    unsigned line;

    const IniSection *section;
    const char *section_name;
    void *object;
    unsigned section_line;
    uint64_t keys_seen;

    /* A list whose last line ended in a comma. */
    const IniKey *open_key;
    unsigned open_line;
    bool open_adds;
    Buffer open_value;

    Error *error;
} Parser;

static int fail_at(Parser *parser, unsigned line, int r) {
    return error_context(parser->error, r, "%s:%u", parser->path, line);
}

/* Shortens `text` in place. */
static char *trim(char *text) {
    text += strspn(text, WHITESPACE);
    for (size_t length = strlen(text); length > 0 && strchr(WHITESPACE, text[length - 1]); length--)
        text[length - 1] = '\0';
    return text;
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

static int assign(Parser *parser, const IniKey *key, const char *text, unsigned line, bool adds) {
    IniValue value;
    int r = make_value(parser, text, line, &value);
    if (r < 0)
        return fail_at(parser, line, r);

    uint64_t bit = UINT64_C(1) << (key - parser->section->keys);
    bool is_repeated = parser->keys_seen & bit;
    parser->keys_seen |= bit;
    value.appends = adds || is_repeated;
    if (adds && !key->is_list)
        r = error_set(parser->error, EINVAL, "+= adds to a list, and this is no list; write =");
    else if (is_repeated && !key->is_list)
        r = error_set(parser->error, EINVAL, "it is set twice in this section");
    else
        r = key->parse(&value, (char *)parser->object + key->offset);
    if (r >= 0 && parser->schema->on_value)
        r = parser->schema->on_value(parser->schema->root, parser->section, parser->section_name, key, &value);
    return r < 0 ? fail_at(parser, line, error_context(parser->error, r, "%s", key->name)) : 0;
}

static int close_list(Parser *parser) {
    const IniKey *key = TAKE(parser->open_key);
    if (!key)
        return 0;
    if (parser->open_value.failed)
        return fail_at(parser, parser->open_line, error_no_memory(parser->error));
    int r = assign(parser, key, buffer_text(&parser->open_value), parser->open_line, parser->open_adds);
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

static int open_section(Parser *parser, char *header) {
    char *kind = trim(header);
    char *name = kind + strcspn(kind, BLANKS);
    if (*name)
        *name++ = '\0';

    Suggestion suggestion = {.typed = kind};
    const IniSection *section = parser->schema->sections;
    for (; section->kind && strcasecmp(section->kind, kind) != 0; section++)
        suggestion_offer(&suggestion, section->kind);
    if (!section->kind)
        return error_set(parser->error, EINVAL, "unknown section [%s]%s", kind, suggestion_phrase(&suggestion));

    IniValue value;
    int r = make_value(parser, trim(name), parser->line, &value);
    if (r < 0)
        return r;
    if (section->named != (value.text[0] != '\0'))
        return error_set(parser->error, EINVAL, "write this section as [%s%s]", section->kind,
                         section->named ? " NAME" : "");

    parser->section = section;
    parser->section_name = value.text;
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

static int take_header(Parser *parser, char *line) {
    char *end = strchr(line, ']');
    if (!end)
        return fail_at(parser, parser->line, error_set(parser->error, EINVAL, "the section header has no closing ]"));
    *end = '\0';
    const char *rest = trim(end + 1);
    if (rest[0] && !strchr(COMMENT_MARKS, rest[0]))
        return fail_at(
            parser, parser->line,
            error_set(parser->error, EINVAL, "text follows the section header; put it on a line of its own"));

    int r = close_section(parser);
    if (r < 0)
        return r;
    r = open_section(parser, line + 1);
    return r < 0 ? fail_at(parser, parser->line, r) : 0;
}

static int take_setting(Parser *parser, char *line) {
    int r = close_list(parser);
    if (r < 0)
        return r;
    char *sign = strpbrk(line, "=:");
    if (!sign)
        return fail_at(parser, parser->line,
                       error_set(parser->error, EINVAL,
                                 "expected 'key = value' or '[section]'; a list goes on only after a comma"));

    const char *text = trim(sign + 1);
    bool adds = sign > line && text_after(sign - 1, "+=");
    sign[adds ? -1 : 0] = '\0';
    const char *name = trim(line);

    const IniKey *key = parser->section ? find_key(parser->section, name) : NULL;
    if (!key)
        return fail_at(parser, parser->line, refuse_key(parser, name));
    if (!key->is_list)
        return assign(parser, key, text, parser->line, adds);
    parser->open_key = key;
    parser->open_line = parser->line;
    parser->open_adds = adds;
    return extend_list(parser, text);
}

/* Tells `key = value` from a list's next items, which may hold = and : too, as in cpu/event=1/ and cycles:u. */
static bool starts_with_key(const char *line) {
    while (isalnum((unsigned char)*line) || *line == '_' || *line == '-')
        line++;
    line += strspn(line, BLANKS);
    return line[0] == '=' || text_after(line, "+=");
}

/* A mark starts a comment only at the line's start or after whitespace, so that a value may hold one. */
static void cut_comment(char *line) {
    for (char *at = line; *at; at++)
        if (strchr(COMMENT_MARKS, *at) && (at == line || strchr(WHITESPACE, at[-1]))) {
            *at = '\0';
            return;
        }
}

static int take_line(Parser *parser, char *line) {
    cut_comment(line);
    line = trim(line);
    if (!line[0])
        return 0;
    if (line[0] == '[')
        return take_header(parser, line);
    if (parser->open_key && !starts_with_key(line))
        return extend_list(parser, line);
    return take_setting(parser, line);
}

/* Ends the line at `*cursor` in place, whether by LF, CRLF or CR, and moves on to the next. */
static char *split_line(char **cursor) {
    char *line = *cursor;
    char *end = line + strcspn(line, "\r\n");
    *cursor = end;
    if (text_after(end, "\r\n"))
        *cursor += 2;
    else if (*end)
        *cursor += 1;
    *end = '\0';
    return line;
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
    if (memchr(text, '\0', length))
        return error_set(error, EINVAL, "%s has NUL bytes, as UTF-16 does: save it as UTF-8", path);

    const char *after_mark = text_after(text, "\xef\xbb\xbf");
    CLEANUP(free) char *plain = strdup(after_mark ? after_mark : text);
    if (!plain)
        return error_no_memory(error);
    replace_no_break_spaces(plain);

    Parser parser = {.schema = schema, .path = path, .error = error};
    int r = 0;
    for (char *cursor = plain; *cursor && r >= 0;) {
        parser.line++;
        r = take_line(&parser, split_line(&cursor));
    }
    if (r >= 0)
        r = close_section(&parser);
    buffer_done(&parser.open_value);
    return r;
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
    if (!value->appends)
        *list = (StringList){0};
    return string_list_split(value->arena, list, value->text) < 0 ? error_no_memory(value->error) : 0;
}
