#include "daemon/opener/policy.h"

#include "common/base/quantity.h"
#include "common/base/text.h"
#include "common/linux/counting-policy.h"
#include "common/linux/machine.h"
#include "common/linux/os.h"
#include "daemon/bpf/loader.h"

/* Stops the walk with -EEXIST at a counting PMU of this type. */
static int find_counting_pmu(const OsEntry *entry, void *type) {
    char text[32];
    uint64_t number;
    if (pmu_is_refused(entry->name))
        return 0;
    ssize_t length = pmu_read_file(entry->name, "type", text, sizeof(text));
    if (length < 0)
        return length == -ENOENT ? 0 : (int)length;
    return parse_u64(text, &number) >= 0 && number == *(const uint32_t *)type ? -EEXIST : 0;
}

/* A failure to look is not -EPERM, which the planner would take as final. */
static int check_type(uint32_t type) {
    /* Looking costs a read per PMU, and groups come by the hundred with one type. */
    static uint32_t last_allowed = PERF_TYPE_HARDWARE;
    if (type < PERF_TYPE_MAX)
        return 0;
    int r = type == last_allowed ? -EEXIST : os_list_directory(PMU_DIRECTORY, find_counting_pmu, &type);
    if (r != -EEXIST)
        return r < 0 ? r : -EPERM;
    last_allowed = type;
    return 0;
}

static int check_group(const OpenerRequest *request) {
    if (request->count == 0 || request->count > GROUP_MAX_EVENTS || request->cpu < 0 || request->cpu >= CPU_LIMIT ||
        (request->flags & ~(uint32_t)(OPENER_PINNED | OPENER_EXCLUSIVE)))
        return -EBADMSG;
    for (const Encoding *event = request->events; event < request->events + request->count; event++) {
        if (event->exclusions & ~(uint32_t)EXCLUDE_ALL)
            return -EBADMSG;
        int r = encoding_is_refused(event) ? -EPERM : check_type(event->type);
        if (r < 0)
            return r;
    }
    return 0;
}

static bool may_open(const OpenerPolicy *policy, const char *path) {
    if (string_list_contains(&policy->files, path) || string_list_contains(&policy->directories, path))
        return true;
    LIST_EACH(directory, policy->directories) {
        const char *rest = text_after(path, directory);
        if (rest && strrchr(rest, '/') == rest && text_ends_with(rest, ".conf"))
            return true;
    }
    return false;
}

int opener_policy_check(const OpenerPolicy *policy, const OpenerRequest *request, size_t size) {
    if (size != sizeof(*request))
        return -EBADMSG;
    if (request->operation == OPENER_OPEN_GROUP)
        return check_group(request);
    if (!memchr(request->name, '\0', sizeof(request->name)))
        return -EBADMSG;

    switch (request->operation) {
    case OPENER_TRACEPOINT_ID:
        return tracepoint_name_is_valid(request->name) ? 0 : -EPERM;
    case OPENER_OPEN_FILE:
        return may_open(policy, request->name) ? 0 : -EPERM;
    case OPENER_REMOVE_SOCKET:
    case OPENER_LOAD_BPF:
        return 0;
    case OPENER_HOOK_BPF:
        return request->flags & ~(uint32_t)BPF_HOOK_ALL ? -EBADMSG : 0;
    default:
        return -EBADMSG;
    }
}
