#include "daemon/store/target-name.h"

#include "common/base/text.h"

static const char *append_text(char **room, const char *text) {
    const char *copy = *room;
    *room = stpcpy(*room, text) + 1;
    return copy;
}

TargetName *target_name_new(TargetKind kind, const char *id, const TargetLabel *labels, size_t label_count) {
    size_t kept = 0, text_bytes = strlen(id) + 1;
    for (size_t i = 0; i < label_count; i++) {
        if (labels[i].value[0]) {
            kept++;
            text_bytes += strlen(labels[i].name) + strlen(labels[i].value) + 2;
        }
    }
    size_t bytes = sizeof(TargetName) + kept * sizeof(TargetLabel) + text_bytes;
    TargetName *name = malloc(bytes);
    if (!name)
        return NULL;

    char *room = (char *)name + bytes - text_bytes;
    *name = (TargetName){.references = 1, .kind = kind, .id = append_text(&room, id), .bytes = bytes};
    for (size_t i = 0; i < label_count; i++) {
        if (!labels[i].value[0])
            continue;
        TargetLabel *label = &name->labels[name->label_count++];
        label->name = append_text(&room, labels[i].name);
        label->value = append_text(&room, labels[i].value);
    }
    return name;
}

TargetName *target_name_ref(TargetName *name) {
    name->references++;
    return name;
}

void target_name_unref(TargetName *name) {
    if (name && --name->references == 0)
        free(name);
}

const char *target_name_label(const TargetName *name, const char *label) {
    for (size_t i = 0; i < name->label_count; i++)
        if (text_equal(name->labels[i].name, label))
            return name->labels[i].value;
    return "";
}

int target_name_compare(const TargetName *name, TargetKind kind, const char *id) {
    if (name->kind != kind)
        return name->kind < kind ? -1 : 1;
    return strcmp(name->id, id);
}

bool target_names_equal(const TargetName *a, const TargetName *b) {
    if (target_name_compare(a, b->kind, b->id) != 0 || a->label_count != b->label_count)
        return false;
    for (size_t i = 0; i < a->label_count; i++)
        if (!text_equal(a->labels[i].value, target_name_label(b, a->labels[i].name)))
            return false;
    return true;
}
