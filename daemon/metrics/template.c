#include "daemon/metrics/template.h"

#include <errno.h>
#include <string.h>

#include "daemon/metrics/number.h"
#include "daemon/store/total.h"

typedef struct Link {
    ValueRef ref;
    uint32_t next; /* One more than an index in `extra_values`, or 0. */
} Link;

typedef struct Line {
    Link first;
    uint32_t offset;
    uint32_t length;
    ValueKind kind;
} Line;

static Line *lines_of(const Template *template) {
    return (Line *)(void *)template->lines.data;
}

static size_t line_count(const Template *template) {
    return template->lines.length / sizeof(Line);
}

static bool has_failed(const Template *template) {
    return template->text.failed || template->lines.failed || template->extra_values.failed ||
           template->text.length > UINT32_MAX;
}

static void add_line(Template *template, size_t offset, ValueKind kind, ValueRef ref) {
    Line line = {{ref, 0}, (uint32_t)offset, (uint32_t)(template->text.length - offset), kind};
    buffer_append(&template->lines, &line, sizeof(line));
    template->last_named = line_count(template) - 1;
}

void template_family(Template *template, const char *name, const char *type, const char *help, bool merges) {
    size_t offset = template->text.length;
    buffer_printf(&template->text, "# HELP %s %s\n# TYPE %s %s\n", name, help, name, type);
    add_line(template, offset, VALUE_HEADING, (ValueRef){0});
    template->family = name;
    template->family_start = line_count(template);
    template->merges = merges;
}

static void append_label(Buffer *text, const Label *label) {
    buffer_puts(text, label->name);
    buffer_puts(text, "=\"");
    for (const char *at = label->value; *at; at++) {
        size_t plain = strcspn(at, "\\\"\n");
        buffer_append(text, at, plain);
        at += plain;
        if (!*at)
            break;
        buffer_puts(text, *at == '\n' ? "\\n" : *at == '"' ? "\\\"" : "\\\\");
    }
    buffer_puts(text, "\"");
}

void template_add_value(Template *template, ValueRef ref) {
    if (has_failed(template))
        return;
    Link *first = &lines_of(template)[template->last_named].first;
    buffer_append(&template->extra_values, &(Link){ref, first->next}, sizeof(Link));
    first->next = (uint32_t)(template->extra_values.length / sizeof(Link));
}

void template_series(Template *template, const char *suffix, const Label *labels, size_t label_count, ValueKind kind,
                     ValueRef ref) {
    Buffer *text = &template->text;
    size_t offset = text->length, written = 0;
    buffer_puts(text, template->family);
    buffer_puts(text, suffix);
    for (size_t i = 0; i < label_count; i++) {
        if (!labels[i].name)
            continue;
        buffer_puts(text, written++ == 0 ? "{" : ",");
        append_label(text, &labels[i]);
    }
    buffer_puts(text, written > 0 ? "} " : " ");
    if (has_failed(template))
        return;

    size_t length = text->length - offset;
    for (size_t i = line_count(template); template->merges && i-- > template->family_start;) {
        const Line *line = &lines_of(template)[i];
        if (line->length == length && memcmp(text->data + line->offset, text->data + offset, length) == 0) {
            text->length = offset;
            template->last_named = i;
            template_add_value(template, ref);
            return;
        }
    }
    add_line(template, offset, kind, ref);
}

/* A machine's cycles pass 2^64 within months. */
typedef struct Value {
    Wide whole;
    double real;
    size_t refs;
} Value;

static inline void add_value(Value *value, ValueKind kind, const ValueRef *ref) {
    if (ref->is_present && !*ref->is_present)
        return;
    value->refs++;
    if (kind == VALUE_COUNT || kind == VALUE_NANOSECONDS) {
        value->whole += *(const uint64_t *)ref->value;
    } else if (kind == VALUE_TOTAL || kind == VALUE_FINE_TOTAL) {
        const Total *total = ref->value;
        int64_t whole = (int64_t)total->rest;
        value->whole += (Wide)total->whole + (uint64_t)whole;
        value->real += total->rest - (double)whole;
    } else if (kind == VALUE_REAL) {
        value->real += *(const double *)ref->value;
    } else {
        value->whole |= kind == VALUE_ONE || *(const bool *)ref->value;
    }
}

static inline char *write_value(char *at, ValueKind kind, const Value *value) {
    if (kind == VALUE_NANOSECONDS)
        return number_write_billionths(at, value->whole);
    if (kind == VALUE_FINE_TOTAL)
        return number_write_billionths(at, value->whole * NS_PER_SECOND + (uint64_t)(value->real * NS_PER_SECOND));
    if (kind == VALUE_REAL)
        return number_write_real(at, value->real / (double)value->refs);
    return number_write_whole(at, value->whole);
}

int template_render(const Template *template, Buffer *output) {
    buffer_clear(output);
    size_t room = template->text.length + line_count(template) * (NUMBER_MAX_LENGTH + 1);
    char *start = has_failed(template) ? NULL : buffer_reserve(output, room), *at = start;
    if (!start)
        return -ENOMEM;

    const Link *extra = (const Link *)(const void *)template->extra_values.data;
    const Line *heading = NULL, *end = lines_of(template) + line_count(template);
    for (const Line *line = lines_of(template); line < end; line++) {
        if (line->kind == VALUE_HEADING) {
            heading = line;
            continue;
        }
        Value value = {0};
        add_value(&value, line->kind, &line->first.ref);
        for (uint32_t next = line->first.next; next > 0; next = extra[next - 1].next)
            add_value(&value, line->kind, &extra[next - 1].ref);
        if (value.refs == 0)
            continue;
        if (heading)
            at = mempcpy(at, template->text.data + heading->offset, heading->length);
        heading = NULL;
        at = write_value(mempcpy(at, template->text.data + line->offset, line->length), line->kind, &value);
        *at++ = '\n';
    }
    *at = '\0';
    output->length = (size_t)(at - start);
    return 0;
}

void template_done(Template *template) {
    buffer_done(&template->text);
    buffer_done(&template->lines);
    buffer_done(&template->extra_values);
    *template = (Template){0};
}
