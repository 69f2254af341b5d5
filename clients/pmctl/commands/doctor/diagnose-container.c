/* What pmud needs from outside a container, beyond the right to count: the host's folders, and the right to use BPF.
 * Other containers may want none of it, so these checks run only where the image has set PMUD_IMAGE. */

#include <linux/capability.h>
#include <linux/magic.h>
#include <mntent.h>
#include <signal.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/vfs.h>
#include <sys/wait.h>

#include "clients/pmctl/commands/doctor/diagnosis.h"
#include "common/base/text.h"
#include "common/cgroup/pod-logs.h"

#define HOST_CGROUPS "/host/sys/fs/cgroup"
#define HISTORY_DIRECTORY "/var/lib/pmud"
#define KERNEL_TYPES "/sys/kernel/btf/vmlinux"

enum {
    ROOT_CGROUP_INODE = 1,
    /* Not -1: newer kernels take the high bits for flags, and then give another error. */
    UNKNOWN_BPF_COMMAND = 10000,
};

DEFINE_CLEANUP(FILE *, endmntent);

/* In a cgroup namespace, a new mount looks like a root but is the container's own cgroup. */
static bool is_root_cgroup(const char *path) {
    struct statfs file_system;
    struct stat directory;
    return statfs(path, &file_system) == 0 && file_system.f_type == CGROUP2_SUPER_MAGIC &&
           stat(path, &directory) == 0 && directory.st_ino == ROOT_CGROUP_INODE;
}

static void check_cgroups(Diagnosis *diagnosis) {
    if (is_root_cgroup(HOST_CGROUPS)) {
        diagnosis_add(diagnosis, "host-cgroups", SEVERITY_OK, "The host's cgroups are at " HOST_CGROUPS ".");
        return;
    }
    diagnosis_add(diagnosis, "host-cgroups", SEVERITY_PROBLEM,
                  "The host's cgroup v2 tree is not mounted at " HOST_CGROUPS
                  ", so its services and pods have no names.");
    diagnosis_fix(diagnosis, "Mount it, or set the chart's cgroupRoot. On a host that also has cgroup v1 it is "
                             "/sys/fs/cgroup/unified, and otherwise:\n"
                             "-v /sys/fs/cgroup:" HOST_CGROUPS ":ro");
}

static void check_pod_names(Diagnosis *diagnosis) {
    if (!getenv("KUBERNETES_SERVICE_HOST"))
        return;
    if (access(CONTAINER_LOG_DIRECTORY, R_OK) == 0 || access(POD_LOG_DIRECTORY, R_OK) == 0) {
        diagnosis_add(diagnosis, "pod-names", SEVERITY_OK, "The kubelet's log names are there to name the pods.");
        return;
    }
    diagnosis_add(diagnosis, "pod-names", SEVERITY_PROBLEM,
                  CONTAINER_LOG_DIRECTORY " is not mounted, so pods are known only by their UIDs.");
    diagnosis_fix(diagnosis, "Mount the node's " CONTAINER_LOG_DIRECTORY " there, as a read-only hostPath volume.");
}

static bool is_mount_point(const char *path) {
    CLEANUP(endmntent) FILE *mounts = setmntent("/proc/self/mounts", "re");
    for (const struct mntent *mount; mounts && (mount = getmntent(mounts));)
        if (text_equal(mount->mnt_dir, path))
            return true;
    return false;
}

static void check_history(Diagnosis *diagnosis) {
    bool is_mounted = is_mount_point(HISTORY_DIRECTORY);
    if (is_mounted && access(HISTORY_DIRECTORY, W_OK) == 0) {
        diagnosis_add(diagnosis, "volume", SEVERITY_OK, HISTORY_DIRECTORY " is a volume, for the history.");
        return;
    }
    if (is_mounted)
        diagnosis_add(diagnosis, "volume", SEVERITY_PROBLEM, "No history can be written to " HISTORY_DIRECTORY ": %m.");
    else
        diagnosis_add(diagnosis, "volume", SEVERITY_NOTE,
                      HISTORY_DIRECTORY " is not mounted, so the history ends with the container.");
    diagnosis_fix(diagnosis, "Mount a writable folder of the host:\n-v " HISTORY_DIRECTORY ":" HISTORY_DIRECTORY);
}

/* The kernel calls an unknown command invalid, so any other answer is a filter's. In a child, as a filter may kill. */
static bool is_bpf_filtered(void) {
    signal(SIGCHLD, SIG_DFL);
    pid_t pid = fork();
    if (pid == 0) {
        setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
        _exit(syscall(SYS_bpf, UNKNOWN_BPF_COMMAND, NULL, 0) < 0 && errno != EINVAL);
    }
    int status = 0;
    return pid > 0 && waitpid(pid, &status, 0) == pid && status != 0;
}

static bool has_cap_bpf(void) {
    struct __user_cap_header_struct header = {.version = _LINUX_CAPABILITY_VERSION_3};
    struct __user_cap_data_struct sets[_LINUX_CAPABILITY_U32S_3] = {0};
    return syscall(SYS_capget, &header, sets) == 0 && (sets[CAP_TO_INDEX(CAP_BPF)].effective & CAP_TO_MASK(CAP_BPF));
}

static void check_bpf(Diagnosis *diagnosis) {
    const Privilege *privilege = &diagnosis->host.privilege;
    size_t findings_before = diagnosis->findings.count;
    if (!privilege->sys_admin && !has_cap_bpf()) {
        diagnosis_add(diagnosis, "bpf", SEVERITY_PROBLEM,
                      "The container lacks CAP_BPF, so counts cannot be attributed to processes and to every cgroup.");
        diagnosis_fix(diagnosis, "Add BPF to securityContext.capabilities.add, or:\n--cap-add BPF");
    } else if (privilege->seccomp && is_bpf_filtered()) {
        diagnosis_add(diagnosis, "bpf", SEVERITY_PROBLEM,
                      "A seccomp filter refuses bpf, so counts cannot be attributed to processes and to every cgroup.");
        diagnosis_fix(diagnosis, "Allow bpf in the profile. Or set the chart's seccompProfile=Unconfined, or:\n"
                                 "--security-opt seccomp=unconfined");
    }
    if (access(KERNEL_TYPES, R_OK) < 0) {
        diagnosis_add(diagnosis, "bpf", SEVERITY_PROBLEM, "BPF needs " KERNEL_TYPES ": %m.");
        diagnosis_fix(diagnosis, "Mount /sys, and mask nothing of it there. The kernel needs CONFIG_DEBUG_INFO_BTF=y.");
    }
    if (diagnosis->findings.count == findings_before)
        diagnosis_add(diagnosis, "bpf", SEVERITY_OK, "The container may use BPF.");
}

void diagnose_container(Diagnosis *diagnosis) {
    if (!getenv("PMUD_IMAGE"))
        return;
    check_cgroups(diagnosis);
    check_pod_names(diagnosis);
    check_history(diagnosis);
    check_bpf(diagnosis);
}
