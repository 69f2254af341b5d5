#include <linux/perf_event.h>
#include <signal.h>
#include <sys/resource.h>
#include <sys/wait.h>

#include "clients/pmctl/commands/doctor/diagnosis.h"

#define SET_PARANOID_2 \
    "echo kernel.perf_event_paranoid=2 | sudo tee /etc/sysctl.d/90-perf.conf && sudo sysctl -p " \
    "/etc/sysctl.d/90-perf.conf"

enum {
    KILLED_BY_FILTER = -4095 /* Beyond every errno. */
};

/* What the kernel answers when we ask for a software counter, which every machine has. 0 or negative errno. */
typedef struct Attempts {
    int whole_cpu;
    int own_user_mode;
} Attempts;

/* In a child, since a seccomp filter may kill the caller. */
static int attempt(const GroupRequest *request) {
    signal(SIGCHLD, SIG_DFL);
    pid_t pid = fork();
    if (pid == 0) {
        setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
        _exit(-request_try(request));
    }
    int status;
    if (pid < 0 || waitpid(pid, &status, 0) < 0)
        return -errno;
    if (WIFSIGNALED(status))
        return WTERMSIG(status) == SIGSYS ? KILLED_BY_FILTER : -EINTR;
    return -WEXITSTATUS(status);
}

static Attempts make_attempts(const Host *host) {
    GroupRequest request = {.target = TARGET_CPU, .cpu = cpu_list_next(&host->online, -1), .count = 1};
    request.events[0] = (Encoding){.type = PERF_TYPE_SOFTWARE, .config = {PERF_COUNT_SW_PAGE_FAULTS}};
    Attempts attempts = {.whole_cpu = attempt(&request)};
    request.target = TARGET_TASK;
    request.events[0].exclusions = EXCLUDE_KERNEL | EXCLUDE_HYPERVISOR;
    attempts.own_user_mode = attempt(&request);
    return attempts;
}

/* The kernel's own refusal is EACCES. */
static bool is_filtered(const Privilege *privilege, int r) {
    return privilege->seccomp && (r == KILLED_BY_FILTER || r == -EPERM || r == -ENOSYS);
}

/* With a daemon at work, our own privilege matters only to list, selftest and stat --task. */
static Severity severity_of_denial(const Diagnosis *diagnosis) {
    return diagnosis->status ? SEVERITY_NOTE : SEVERITY_PROBLEM;
}

static void check_paranoid(Diagnosis *diagnosis, const Attempts *attempts) {
    const Privilege *privilege = &diagnosis->host.privilege;
    int level;
    if (read_paranoid_level(&level) < 0) {
        diagnosis_add(diagnosis, "paranoid", attempts->whole_cpu < 0 ? SEVERITY_PROBLEM : SEVERITY_NOTE,
                      "There is no kernel.perf_event_paranoid: the kernel has no perf events, or /proc/sys is hidden.");
        diagnosis_fix(diagnosis, "Boot a kernel built with CONFIG_PERF_EVENTS=y. In a unit, remove ProcSubset=pid.");
        return;
    }
    bool is_admin = privilege->sys_admin && !privilege->user_namespace;
    if (level <= 2 || is_admin || attempts->own_user_mode != -EACCES) {
        diagnosis_add(diagnosis, "paranoid", SEVERITY_OK, "kernel.perf_event_paranoid=%d%s", level,
                      level > 2 && is_admin ? ", which CAP_SYS_ADMIN overrides" : "");
        return;
    }
    diagnosis_add(diagnosis, "paranoid", severity_of_denial(diagnosis),
                  "kernel.perf_event_paranoid=%d%s refuses every counter to a process without CAP_SYS_ADMIN. "
                  "CAP_PERFMON is not enough.",
                  level,
                  level == 3   ? ", Debian's default,"
                  : level == 4 ? ", Ubuntu's default,"
                               : "");
    diagnosis_fix(
        diagnosis,
        "Use sudo, or the service, whose opener has CAP_SYS_ADMIN. To make CAP_PERFMON enough:\n" SET_PARANOID_2);
}

static void check_capabilities(Diagnosis *diagnosis, const Attempts *attempts) {
    const Privilege *privilege = &diagnosis->host.privilege;
    const char *held = privilege->sys_admin ? (privilege->perfmon ? "CAP_SYS_ADMIN and CAP_PERFMON" : "CAP_SYS_ADMIN")
                       : privilege->perfmon ? "CAP_PERFMON"
                                            : "neither CAP_PERFMON nor CAP_SYS_ADMIN";
    if (attempts->whole_cpu >= 0) {
        diagnosis_add(diagnosis, "capabilities", SEVERITY_OK, "This process has %s, and may count whole CPUs.", held);
    } else if (privilege->user_namespace) {
        diagnosis_add(diagnosis, "capabilities", severity_of_denial(diagnosis),
                      "This process is in a user namespace, where capabilities do not count for perf events.");
        diagnosis_fix(diagnosis, "Run in the host's user namespace: a rootful container with --userns=host, or a unit "
                                 "without PrivateUsers=.");
    } else if (!privilege->perfmon && !privilege->sys_admin) {
        diagnosis_add(diagnosis, "capabilities", severity_of_denial(diagnosis),
                      "This process has %s, so it cannot count whole CPUs.%s%s", held,
                      attempts->own_user_mode >= 0 ? " stat --task and selftest work, in user mode." : "",
                      diagnosis->status ? " Commands that ask the daemon need neither." : "");
        diagnosis_fix(diagnosis, diagnosis->status
                                     ? "Use sudo for list, selftest and stat --task."
                                     : "Use sudo, or let the service count: sudo systemctl enable --now pmud");
    } else if (attempts->whole_cpu == -EACCES && (privilege->sys_admin || attempts->own_user_mode >= 0)) {
        diagnosis_add(diagnosis, "capabilities", severity_of_denial(diagnosis),
                      "This process has %s and is refused all the same, which points to a security module.", held);
        diagnosis_fix(diagnosis, "Find the denial, and allow perf_event in that policy:\n"
                                 "sudo journalctl -b --grep 'avc:|apparmor=|Lockdown'");
    } else if (errno_is_denial(attempts->whole_cpu) || is_filtered(privilege, attempts->whole_cpu)) {
        diagnosis_add(diagnosis, "capabilities", SEVERITY_OK, "This process has %s.", held);
    } else {
        errno = -attempts->whole_cpu;
        diagnosis_add(diagnosis, "capabilities", SEVERITY_PROBLEM,
                      "This process has %s, but perf_event_open fails: %m.", held);
        diagnosis_fix(diagnosis, "Use a kernel with CONFIG_PERF_EVENTS=y, outside any sandbox that emulates Linux.");
    }
}

static void check_seccomp(Diagnosis *diagnosis, const Attempts *attempts) {
    const Privilege *privilege = &diagnosis->host.privilege;
    if (!is_filtered(privilege, attempts->own_user_mode)) {
        diagnosis_add(diagnosis, "seccomp", SEVERITY_OK, "%s",
                      privilege->seccomp ? "A filter is in place, and lets perf_event_open through." : "No filter.");
        return;
    }
    diagnosis_add(diagnosis, "seccomp", severity_of_denial(diagnosis), "A seccomp filter %s perf_event_open.",
                  attempts->own_user_mode == KILLED_BY_FILTER ? "kills a process that calls" : "refuses");
    diagnosis_fix(diagnosis, "In a unit, add SystemCallFilter=perf_event_open. In Docker, add --cap-add PERFMON "
                             "(SYS_ADMIN on a Debian or Ubuntu host), which also opens its filter.");
}

static const char *container_kind(void) {
    if (getenv("KUBERNETES_SERVICE_HOST"))
        return "Kubernetes";
    if (access("/.dockerenv", F_OK) == 0)
        return "Docker";
    if (access("/run/.containerenv", F_OK) == 0)
        return "Podman";
    const char *named = getenv("container");
    if (named && named[0])
        return named;
    return access("/run/systemd/container", F_OK) == 0 ? "found by systemd" : NULL;
}

static void check_container(Diagnosis *diagnosis, const Attempts *attempts) {
    const char *kind = container_kind();
    if (!kind) {
        diagnosis_add(diagnosis, "container", SEVERITY_OK, "No sign of one.");
    } else if (attempts->whole_cpu >= 0) {
        diagnosis_add(diagnosis, "container", SEVERITY_OK,
                      "In a container (%s). The counters cover the whole host, but its other processes may be hidden.",
                      kind);
    } else {
        diagnosis_add(
            diagnosis, "container", SEVERITY_NOTE,
            "In a container (%s). Capabilities and seccomp are set from outside, and the sysctl is the host's.", kind);
        diagnosis_fix(diagnosis,
                      "Start it with --cap-add SYS_ADMIN, or in Kubernetes with securityContext.capabilities.add: "
                      "[SYS_ADMIN]. PERFMON is enough where kernel.perf_event_paranoid is 2 or less.");
    }
}

bool diagnose_permission(Diagnosis *diagnosis) {
    Attempts attempts = make_attempts(&diagnosis->host);
    check_paranoid(diagnosis, &attempts);
    check_capabilities(diagnosis, &attempts);
    check_seccomp(diagnosis, &attempts);
    check_container(diagnosis, &attempts);
    return attempts.own_user_mode != KILLED_BY_FILTER;
}
