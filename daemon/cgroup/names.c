#include "daemon/cgroup/names.h"

#include <errno.h>

#include "common/base/text.h"

#define HEX_DIGITS "0123456789abcdef"

enum {
    CONTAINER_ID_LENGTH = 64,
    POD_UID_LENGTH = 36,
    STATIC_POD_UID_LENGTH = 32,
};

static bool is_unit(const char *level) {
    static const char *const kinds[] = {".service", ".scope", ".slice", ".socket", ".mount", ".swap"};
    for (size_t i = 0; i < ELEMENTS(kinds); i++)
        if (text_ends_with(level, kinds[i]))
            return true;
    return false;
}

/* As in docker-ID.scope, cri-containerd-ID.scope, or a bare ID. */
static const char *find_container(const char *level) {
    for (const char *at = level; *at;) {
        size_t length = strspn(at, HEX_DIGITS);
        if (length == CONTAINER_ID_LENGTH)
            return at;
        at += length ? length : 1;
    }
    return NULL;
}

/* As in podUID, or kubepods-burstable-podUID.slice, where systemd has made each "-" of the UID a "_". */
static size_t find_pod(const char *level, const char **ret) {
    for (const char *at = level; (at = strstr(at, "pod")); at++) {
        size_t length = strspn(at + strlen("pod"), HEX_DIGITS "-_");
        *ret = at + strlen("pod");
        if ((at == level || at[-1] == '-') && (length == POD_UID_LENGTH || length == STATIC_POD_UID_LENGTH))
            return length;
    }
    return 0;
}

int cgroup_names_make(Arena *arena, const char *raw_path, CgroupNames *ret) {
    CLEANUP(buffer_done) Buffer text = {0};
    text_append_printable(&text, raw_path);
    CgroupNames names = {text.failed ? NULL : arena_strdup(arena, text.data), "", "", ""};
    if (!names.path)
        return -ENOMEM;

    /* The innermost of each kind wins. */
    for (char *rest = text.data, *level; (level = strsep(&rest, "/"));) {
        const char *container = find_container(level), *pod = NULL;
        size_t pod_length = find_pod(level, &pod);
        if (is_unit(level))
            names.unit = arena_strdup(arena, level);
        if (container)
            names.container = arena_strndup(arena, container, CONTAINER_ID_LENGTH);
        if (pod_length > 0) {
            char *uid = arena_strndup(arena, pod, pod_length);
            for (char *at = uid; at && (at = strchr(at, '_'));)
                *at = '-';
            names.pod = uid;
        }
        if (!names.unit || !names.container || !names.pod)
            return -ENOMEM;
    }
    *ret = names;
    return 0;
}
