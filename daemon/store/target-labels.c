#include "daemon/store/target-labels.h"

#include <limits.h>

#include "common/base/text.h"

static const char *const KIND_NAMES[] = {
    [CGROUP_PLAIN] = "",      [CGROUP_UNIT] = "unit", [CGROUP_SERVICE] = "service", [CGROUP_CONTAINER] = "container",
    [CGROUP_GUEST] = "guest", [CGROUP_POD] = "pod",   [CGROUP_SANDBOX] = "sandbox",
};

static TargetName *make(TargetKind kind, const char *id, const CgroupNames *names) {
    bool is_process = kind == TARGET_KIND_PROCESS;
    const char *title = text_equal(names->title, names->path) ? "" : names->title;
    const TargetLabel labels[] = {
        {is_process ? "service" : "title", title},
        {"cgroup", is_process ? names->path : ""},
        {"kind", is_process ? "" : KIND_NAMES[names->kind]},
        {"unit", names->unit},
        {"container", names->container},
        {"container_name", names->container_name},
        {"pod", names->pod},
        {"pod_namespace", names->pod_namespace},
        {"pod_name", names->pod_name},
        {"guest", names->guest},
    };
    return target_name_new(kind, id, labels, ELEMENTS(labels));
}

TargetName *target_name_of_cgroup(const CgroupNames *names) {
    return make(TARGET_KIND_CGROUP, names->path, names);
}

TargetName *target_name_of_pod(const TargetName *cgroup) {
    const CgroupNames names = target_cgroup_names(cgroup);
    char id[2 * NAME_MAX + 2];
    if (names.pod_name[0])
        text_format(id, sizeof(id), "%s/%s", names.pod_namespace, names.pod_name);
    else
        text_format(id, sizeof(id), "%s", names.pod);
    const TargetLabel labels[] = {
        {"pod", names.pod}, {"pod_namespace", names.pod_namespace}, {"pod_name", names.pod_name}};
    return target_name_new(TARGET_KIND_CGROUP, id, labels, ELEMENTS(labels));
}

TargetName *target_name_of_process(const char *id, const TargetName *cgroup) {
    if (!cgroup)
        return target_name_new(TARGET_KIND_PROCESS, id, NULL, 0);
    const CgroupNames names = target_cgroup_names(cgroup);
    return make(TARGET_KIND_PROCESS, id, &names);
}

bool target_name_is_in(const TargetName *process, const TargetName *cgroup) {
    return text_equal(target_name_label(process, "cgroup"), cgroup ? cgroup->id : "") &&
           text_equal(target_name_label(process, "service"), cgroup ? target_name_label(cgroup, "title") : "");
}

CgroupNames target_cgroup_names(const TargetName *name) {
    bool is_process = name->kind == TARGET_KIND_PROCESS;
    CgroupNames names = {.path = is_process ? target_name_label(name, "cgroup") : name->id,
                         .unit = target_name_label(name, "unit"),
                         .container = target_name_label(name, "container"),
                         .pod = target_name_label(name, "pod"),
                         .pod_namespace = target_name_label(name, "pod_namespace"),
                         .pod_name = target_name_label(name, "pod_name"),
                         .container_name = target_name_label(name, "container_name"),
                         .guest = target_name_label(name, "guest"),
                         .title = target_name_label(name, is_process ? "service" : "title")};
    if (!names.title[0])
        names.title = names.path;
    for (CgroupKind kind = 0; kind < ELEMENTS(KIND_NAMES); kind++)
        if (text_equal(KIND_NAMES[kind], target_name_label(name, "kind")))
            names.kind = kind;
    return names;
}
