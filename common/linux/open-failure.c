#include "common/linux/open-failure.h"

#include <linux/capability.h>

#include "common/base/text.h"
#include "common/linux/os.h"

static unsigned long long status_field(const char *status, const char *key, int base) {
    const char *line = strstr(status, key);
    return line ? strtoull(line + strlen(key), NULL, base) : 0;
}

/* Not through the os seam: this is about our own process, whatever machine it counts. */
static void read_own_file(const char *path, char *text, size_t size) {
    CLEANUP(fclose) FILE *file = fopen(path, "re");
    text[file ? fread(text, 1, size - 1, file) : 0] = '\0';
}

Privilege privilege_of_this_process(void) {
    char status[8192], uid_map[128];
    read_own_file("/proc/self/status", status, sizeof(status));
    read_own_file("/proc/self/uid_map", uid_map, sizeof(uid_map));
    unsigned long long capabilities = status_field(status, "\nCapEff:", 16);
    return (Privilege){
        .perfmon = capabilities >> CAP_PERFMON & 1,
        .sys_admin = capabilities >> CAP_SYS_ADMIN & 1,
        .seccomp = status_field(status, "\nSeccomp:", 10) != 0,
        .user_namespace = uid_map[0] && !strstr(uid_map, " 4294967295"),
    };
}

int read_paranoid_level(int *ret) {
    char text[16];
    ssize_t length = os_read_file("/proc/sys/kernel/perf_event_paranoid", text, sizeof(text));
    if (length < 0)
        return (int)length;
    *ret = (int)strtol(text, NULL, 10);
    return 0;
}

bool errno_is_verdict(int r) {
    return errno_is_denial(r) || r == -ENOENT || r == -EINVAL || r == -EOPNOTSUPP || r == -ENXIO || r == -ENOSYS ||
           r == -ENODEV || r == -ENOSPC || r == -E2BIG || r == -EBUSY;
}

const char *describe_missing_pmu(const Machine *machine) {
    return machine->model.guest ? "this virtual machine has no hardware PMU; turn on the hypervisor's virtual PMU, or "
                                  "use an instance type that has one"
                                : "the kernel found no hardware PMU; in a virtual machine, turn on the hypervisor's "
                                  "virtual PMU";
}

Message describe_denial(const Privilege *privilege, int r) {
    int paranoid = 2;
    read_paranoid_level(&paranoid);
    if (privilege->user_namespace)
        return message_printf(
            "permission denied: capabilities inside a user namespace do not count for perf events; run as "
            "the host's root, without PrivateUsers= or a rootless container");
    if (r == -EPERM && privilege->seccomp)
        return message_printf(
            "permission denied by a seccomp filter; allow perf_event_open and grant CAP_PERFMON (in Docker, "
            "--cap-add PERFMON does both)");
    if (paranoid > 2 && !privilege->sys_admin)
        return message_printf(
            "permission denied: kernel.perf_event_paranoid=%d demands CAP_SYS_ADMIN, and CAP_PERFMON is not "
            "enough; run as root, or keep to CAP_PERFMON after 'sysctl kernel.perf_event_paranoid=2'",
            paranoid);
    if (paranoid > 0 && !privilege->sys_admin && !privilege->perfmon)
        return message_printf(
            "permission denied: at kernel.perf_event_paranoid=%d, counting whole CPUs needs CAP_PERFMON; run "
            "as root (sudo), or grant that capability",
            paranoid);
    return message_printf(
        "permission denied (%s) although the privilege is there; look for SELinux, AppArmor or lockdown "
        "in the kernel's log",
        strerror(-r));
}

Message describe_open_failure(const Machine *machine, const Privilege *privilege, PmuKind kind, bool has_modifiers,
                              int r) {
    if (errno_is_denial(r))
        return describe_denial(privilege, r);
    if (r == -ENOSYS)
        return message_printf("this kernel or sandbox has no perf_event_open; it needs CONFIG_PERF_EVENTS");
    if (!errno_is_verdict(r))
        return message_printf("perf_event_open failed: %s", strerror(-r));
    if (kind == PMU_CORE && !machine->has_core_pmu)
        return message_printf("%s", describe_missing_pmu(machine));
    if (r == -EINVAL && has_modifiers && kind != PMU_CORE)
        return message_printf("this PMU takes no modifiers such as :u or :k; leave them out");
    if (r == -EBUSY)
        return message_printf("another program has reserved the PMU; 'pmctl doctor' lists rival users");
    if (r == -ENOENT)
        return message_printf("this CPU or kernel does not support it; 'pmctl list' shows what works");
    return message_printf("this CPU or kernel does not support it (%s); 'pmctl list' shows what works", strerror(-r));
}
