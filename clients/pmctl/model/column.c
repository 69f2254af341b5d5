#include "clients/pmctl/model/column.h"

#include "clients/pmctl/model/fields.h"
#include "common/base/text.h"

FrameColumn column_of(json_t *source) {
    const char *service = field_text_or_null(source, "service");
    return (FrameColumn){
        .source = source,
        .id = field_text(source, "id"),
        .cpus = field_text_or_null(source, "cpus"),
        .unit = field_text_or_null(source, "unit"),
        .container = field_text_or_null(source, "container"),
        .parent = field_text_or_null(source, "parent"),
        .title = field_text_or_null(source, "title"),
        .service = service ? service : field_text_or_null(source, "cgroup"),
    };
}

void column_add_cpus(const FrameColumn *column, CpuList *cpus) {
    CpuList own;
    Error ignored;
    if (!column->cpus || cpu_list_parse(column->cpus, &own, &ignored) < 0)
        return;
    for (size_t i = 0; i < ELEMENTS(own.bits); i++)
        cpus->bits[i] |= own.bits[i];
}

const char *column_title(const FrameColumn *column, Arena *arena) {
    if (column->title)
        return column->title;
    /* An older daemon gives none. */
    const char *slash = strrchr(column->id, '/'), *leaf = slash ? slash + 1 : column->id;
    /* A cgroup inside a unit or a container has their names too, and must not pass for them. */
    if (column->container && column->container[0] && strstr(leaf, column->container))
        return arena_printf(arena, "container %.12s", column->container);
    return column->unit && column->unit[0] && text_equal(leaf, column->unit) ? column->unit : column->id;
}

bool column_mentions(const FrameColumn *column, const char *word) {
    const char *field;
    const json_t *name;
    json_object_foreach(column->source, field, name)
        if (json_is_string(name) && !text_equal(field, "kind") && strcasestr(json_string_value(name), word))
            return true;
    return false;
}
