#include "daemon/config/settings.h"

#include "common/base/text.h"

enum {
    /* Origins line up in this column, unless the value reaches further. */
    ORIGIN_COLUMN = 48
};

static Setting *find_or_add(Arena *arena, Settings *settings, const char *section, const char *key) {
    LIST_EACH(setting, *settings)
        if (text_equal(setting->section, section) && text_equal(setting->key, key))
            return setting;
    Setting *setting = ARENA_NEW(arena, Setting);
    if (!setting || !LIST_APPEND(arena, *settings, setting))
        return NULL;
    *setting = (Setting){.section = section, .key = key};
    return setting;
}

static bool is_none(const char *text) {
    return !text[0] || strcasecmp(text, "none") == 0;
}

int settings_note(Settings *settings, const char *section_kind, const char *section_name, const char *key,
                  const IniValue *value) {
    const char *section = section_kind;
    if (section_name && section_name[0])
        section = arena_printf(value->arena, "%s %s", section_kind, section_name);
    Setting *setting = section ? find_or_add(value->arena, settings, section, key) : NULL;
    if (!setting)
        return error_no_memory(value->error);

    bool was_empty = setting->values.count == 1 && is_none(setting->values.items[0].text);
    if (!value->appends || was_empty)
        setting->values.count = 0;
    SettingValue noted = {arena_strdup(value->arena, value->quoted), value->origin};
    if (!noted.text || !LIST_APPEND(value->arena, setting->values, noted))
        return error_no_memory(value->error);
    return 0;
}

static void write_setting(Buffer *text, const Setting *setting) {
    for (size_t i = 0; i < setting->values.count; i++) {
        size_t start = text->length;
        buffer_printf(text, "%s %s ", setting->key, i == 0 ? "=" : "+=");
        text_append_printable(text, setting->values.items[i].text);
        int padding = ORIGIN_COLUMN - (int)MIN(text->length - start, ORIGIN_COLUMN);
        buffer_printf(text, "%*s  # ", padding, "");
        text_append_printable(text, setting->values.items[i].origin);
        buffer_puts(text, "\n");
    }
}

static bool is_first_of_section(const Settings *settings, size_t index) {
    for (size_t i = 0; i < index; i++)
        if (text_equal(settings->items[i]->section, settings->items[index]->section))
            return false;
    return true;
}

int settings_print(const Settings *settings, Error *error) {
    CLEANUP(buffer_done) Buffer text = {0};
    for (size_t i = 0; i < settings->count; i++) {
        if (!is_first_of_section(settings, i))
            continue;
        const char *section = settings->items[i]->section;
        buffer_puts(&text, i == 0 ? "[" : "\n[");
        text_append_printable(&text, section);
        buffer_puts(&text, "]\n");
        LIST_EACH(setting, *settings)
            if (text_equal(setting->section, section))
                write_setting(&text, setting);
    }
    if (text.failed)
        return error_no_memory(error);
    fputs(buffer_text(&text), stdout);
    return 0;
}
