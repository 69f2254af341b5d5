#include "common/cgroup/names.h"

#include <errno.h>
#include <fnmatch.h>
#include <limits.h>

#include "common/base/text.h"

#define DIGITS "0123456789"
#define HEX_DIGITS DIGITS "abcdef"

enum {
    CONTAINER_ID_LENGTH = 64,
    SHORT_CONTAINER_ID_LENGTH = 12,
    ECS_TASK_ID_LENGTH = 32,
    POD_UID_LENGTH = 36,
    STATIC_POD_UID_LENGTH = 32,
};

/* A part of a longer text. It is empty when nothing was found. */
typedef struct Excerpt {
    const char *start;
    size_t length;
} Excerpt;

static bool is_unit(const char *level) {
    static const char *const kinds[] = {".service", ".scope", ".slice", ".socket", ".mount", ".swap"};
    for (size_t i = 0; i < ELEMENTS(kinds); i++)
        if (text_ends_with(level, kinds[i]))
            return true;
    return false;
}

/* Undoes systemd's \xNN in place. An escaped NUL stays as it is. */
static void unescape(char *text) {
    char *out = text;
    while (*text) {
        bool is_escape = text_after(text, "\\x") && strspn(text + 2, HEX_DIGITS) >= 2 && !text_after(text, "\\x00");
        if (is_escape) {
            *out++ = (char)strtoul((char[]){text[2], text[3], '\0'}, NULL, 16);
            text += strlen("\\xNN");
        } else {
            *out++ = *text++;
        }
    }
    *out = '\0';
}

static const char *copy_printable(Arena *arena, const char *raw) {
    CLEANUP(buffer_done) Buffer text = {0};
    text_append_printable(&text, raw);
    return text.failed ? NULL : arena_strdup(arena, buffer_text(&text));
}

static const char *copy_unescaped(Arena *arena, Excerpt excerpt) {
    CLEANUP(free) char *raw = strndup(excerpt.start, excerpt.length);
    if (!raw)
        return NULL;
    unescape(raw);
    return copy_printable(arena, raw);
}

/* These have an id in their names too: a container's monitor, its mounts, its health check, and a pod of Podman. */
static bool only_mentions_container(const char *level, const char *parent) {
    if (strstr(level, "conmon") || (is_unit(level) && !text_ends_with(level, ".scope")))
        return true;
    return text_equal(parent, "libpod_parent") && !text_after(level, "libpod-");
}

/* As in docker-ID.scope, cri-containerd-ID.scope, crio-ID, libpod-payload-ID, POD.slice:cri-containerd:ID or a bare ID.
 * Fargate's ids are TASK-NUMBER. */
static Excerpt find_container(const char *level, const char *parent) {
    if (only_mentions_container(level, parent))
        return (Excerpt){0};
    if (strspn(level, HEX_DIGITS) == ECS_TASK_ID_LENGTH && level[ECS_TASK_ID_LENGTH] == '-') {
        const char *number = level + ECS_TASK_ID_LENGTH + 1;
        if (number[0] && !number[strspn(number, DIGITS)])
            return (Excerpt){level, strlen(level)};
    }
    for (const char *at = level; *at;) {
        size_t length = strspn(at, HEX_DIGITS);
        if (length == CONTAINER_ID_LENGTH)
            return (Excerpt){at, length};
        at += MAX(length, 1);
    }
    return (Excerpt){0};
}

/* As in podUID, or kubepods-burstable-podUID.slice, where systemd has made each "-" of the UID a "_". */
static Excerpt find_pod(const char *level) {
    for (const char *at = level; (at = strstr(at, "pod")); at++) {
        const char *uid = at + strlen("pod");
        size_t length = strspn(uid, HEX_DIGITS "-_");
        if ((at == level || at[-1] == '-') && (length == POD_UID_LENGTH || length == STATIC_POD_UID_LENGTH))
            return (Excerpt){uid, length};
    }
    return (Excerpt){0};
}

/* What lies between `start` and `suffix`, less libvirt's number of the guest and the `dash` after it. */
static Excerpt guest_name(const char *start, const char *dash, const char *suffix) {
    size_t digits = strspn(start, DIGITS);
    const char *after_number = digits > 0 ? text_after(start + digits, dash) : NULL;
    if (after_number && strlen(after_number) > strlen(suffix))
        start = after_number;
    return (Excerpt){start, strlen(start) - strlen(suffix)};
}

/* libvirt has machine-qemu\x2dNUMBER\x2dNAME.scope, or without systemd qemu-NUMBER-NAME.libvirt-qemu. Proxmox has
 * qemu.slice/NUMBER.scope. */
static Excerpt find_guest(const char *level, const char *parent) {
    const char *rest = text_after(level, "machine-qemu\\x2d");
    if (rest && text_ends_with(rest, ".scope"))
        return guest_name(rest, "\\x2d", ".scope");
    if (text_ends_with(level, ".libvirt-qemu")) {
        rest = text_after(level, "qemu-");
        return guest_name(rest ? rest : level, "-", ".libvirt-qemu");
    }
    if (text_equal(parent, "qemu.slice") && text_ends_with(level, ".scope"))
        return (Excerpt){level, strlen(level) - strlen(".scope")};
    return (Excerpt){0};
}

static const char *copy_pod_uid(Arena *arena, Excerpt excerpt) {
    char *uid = arena_strndup(arena, excerpt.start, excerpt.length);
    for (char *at = uid; at && (at = strchr(at, '_'));)
        *at = '-';
    return uid;
}

/* The innermost of each kind wins, so this goes from the root down. Returns false when memory runs out. */
static bool note_level(Arena *arena, const char *level, const char *parent, CgroupNames *names) {
    Excerpt container = find_container(level, parent), pod = find_pod(level), guest = find_guest(level, parent);
    names->kind = CGROUP_PLAIN;
    if (is_unit(level)) {
        names->unit = arena_strdup(arena, level);
        names->kind = text_ends_with(level, ".service") ? CGROUP_SERVICE : CGROUP_UNIT;
    }
    if (pod.length > 0) {
        names->pod = copy_pod_uid(arena, pod);
        names->kind = CGROUP_POD;
    }
    if (container.length > 0) {
        names->container = arena_strndup(arena, container.start, container.length);
        names->kind = CGROUP_CONTAINER;
    }
    if (guest.length > 0) {
        names->guest = copy_unescaped(arena, guest);
        names->kind = CGROUP_GUEST;
    }
    return names->unit && names->pod && names->container && names->guest;
}

static const char *make_title(Arena *arena, const CgroupNames *names) {
    const char *space = names->pod_namespace, *pod = names->pod_name;
    switch (names->kind) {
    case CGROUP_UNIT:
    case CGROUP_SERVICE:
        return copy_unescaped(arena, (Excerpt){names->unit, strlen(names->unit)});
    case CGROUP_CONTAINER:
        if (names->container_name[0])
            return arena_printf(arena, "%s/%s/%s", space, pod, names->container_name);
        /* Fargate's containers of one task differ only in the number at the end. */
        if (strlen(names->container) != CONTAINER_ID_LENGTH)
            return arena_printf(arena, "container %.*s%s", SHORT_CONTAINER_ID_LENGTH, names->container,
                                names->container + ECS_TASK_ID_LENGTH);
        return arena_printf(arena, "container %.*s", SHORT_CONTAINER_ID_LENGTH, names->container);
    case CGROUP_GUEST:
        return names->guest;
    case CGROUP_POD:
        return pod[0] ? arena_printf(arena, "%s/%s", space, pod) : arena_printf(arena, "pod %s", names->pod);
    case CGROUP_SANDBOX:
        return arena_printf(arena, "%s/%s (sandbox)", space, pod);
    default:
        return names->path;
    }
}

int cgroup_names_make(Arena *arena, const char *raw_path, CgroupNames *ret) {
    CgroupNames names = {copy_printable(arena, raw_path), "", "", "", "", "", "", "", "", CGROUP_PLAIN};
    CLEANUP(free) char *levels = names.path ? strdup(names.path) : NULL;
    if (!levels)
        return -ENOMEM;

    const char *parent = "";
    for (char *rest = levels, *level; (level = strsep(&rest, "/")); parent = level)
        if (!note_level(arena, level, parent, &names))
            return -ENOMEM;
    names.title = make_title(arena, &names);
    if (!names.title)
        return -ENOMEM;
    *ret = names;
    return 0;
}

bool cgroup_names_await_pod(const CgroupNames *names) {
    bool may_be_container = names->container[0] || names->kind == CGROUP_SANDBOX;
    return names->pod[0] && (!names->pod_name[0] || (may_be_container && !names->container_name[0]));
}

int cgroup_names_complete(Arena *arena, const PodLogs *logs, CgroupNames *names) {
    if (!cgroup_names_await_pod(names))
        return 0;
    /* A container looks like a sandbox in the moment between its start and that of its log. */
    char id[NAME_MAX + 1];
    Excerpt own = names->kind == CGROUP_SANDBOX ? find_container(strrchr(names->path, '/') + 1, "") : (Excerpt){0};
    if (own.length == 0)
        own = (Excerpt){names->container, strlen(names->container)};
    text_format(id, sizeof(id), "%.*s", (int)own.length, own.start);

    const PodLog *container = pod_logs_find_container(logs, id);
    const PodLog *log = container ? container : pod_logs_find_pod(logs, names->pod);
    if (!log)
        return 0;
    CgroupNames better = *names;
    if (container && names->kind == CGROUP_SANDBOX)
        better.kind = CGROUP_CONTAINER;
    else if (!container && names->kind == CGROUP_CONTAINER && logs->lists_containers)
        better.kind = CGROUP_SANDBOX;
    if (!container && better.kind == names->kind && names->pod_name[0])
        return 0;

    better.container = better.kind == CGROUP_SANDBOX ? "" : arena_strdup(arena, id);
    better.pod_namespace = arena_strdup(arena, log->pod_namespace);
    better.pod_name = arena_strdup(arena, log->pod_name);
    better.container_name = arena_strdup(arena, log->container_name);
    if (!better.container || !better.pod_namespace || !better.pod_name || !better.container_name)
        return -ENOMEM;
    better.title = make_title(arena, &better);
    if (!better.title)
        return -ENOMEM;
    *names = better;
    return 1;
}

int cgroup_names_share_pod(Arena *arena, const CgroupNames *names, PodLogs *logs) {
    if (!names->pod_name[0] || pod_logs_find_pod(logs, names->pod))
        return 0;
    const PodLog log = {arena_strdup(arena, names->pod), arena_strdup(arena, names->pod_namespace),
                        arena_strdup(arena, names->pod_name), ""};
    return log.id && log.pod_namespace && log.pod_name && LIST_APPEND(arena, logs->pods, log) ? 0 : -ENOMEM;
}

/* systemd's names have backslashes, and people paste them as they are. */
static bool name_matches(const char *pattern, const char *name) {
    return name[0] && (text_equal(pattern, name) || fnmatch(pattern, name, FNM_NOESCAPE) == 0);
}

bool cgroup_names_match(const CgroupNames *names, const char *pattern) {
    if (pattern[0] == '/') {
        /* "*" may span levels here: what lies below a match is meant too. */
        bool ends_level = text_ends_with(pattern, "/");
        const char *rest = text_after(pattern, names->path);
        bool is_itself = rest && (!rest[0] || text_equal(rest, "/"));
        return is_itself || (ends_level && text_after(names->path, pattern)) ||
               fnmatch(pattern, names->path, FNM_NOESCAPE | FNM_LEADING_DIR) == 0;
    }
    char pod[2 * NAME_MAX + 2] = "";
    if (names->pod_name[0])
        text_format(pod, sizeof(pod), "%s/%s", names->pod_namespace, names->pod_name);
    const char *leaf = strrchr(names->path, '/');
    const char *const all[] = {names->title,    names->unit, names->container, names->container_name, names->pod,
                               names->pod_name, pod,         names->guest,     leaf ? leaf + 1 : ""};
    for (size_t i = 0; i < ELEMENTS(all); i++)
        if (name_matches(pattern, all[i]))
            return true;
    return strlen(pattern) >= SHORT_CONTAINER_ID_LENGTH && text_after(names->container, pattern);
}
