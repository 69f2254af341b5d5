#include <limits.h>

#include "clients/pmctl/commands/doctor/diagnosis.h"
#include "common/base/quantity.h"
#include "common/base/text.h"
#include "common/linux/os.h"

enum {
    RIVALS_NAMED = 8
};

static void report_missing_pmu(Diagnosis *diagnosis) {
    bool is_guest = diagnosis->host.machine.model.guest;
    diagnosis_add(diagnosis, "pmu", SEVERITY_PROBLEM,
                  "%s Software events work; cycles, instructions, cache and TLB events do not.",
                  is_guest ? "This is a virtual machine without a PMU."
                           : "The kernel found no PMU, as in most virtual machines.");
    diagnosis_fix(diagnosis,
                  "QEMU: -cpu host,pmu=on. libvirt: <cpu mode='host-passthrough'/> and <pmu state='on'/>. VMware: "
                  "vpmc.enable=TRUE. In a cloud, choose bare metal or a type with a PMU.%s",
                  is_guest ? "" : " On bare metal, see: sudo dmesg | grep -i -e 'performance events' -e perfevents");
}

static void check_pmu(Diagnosis *diagnosis, bool may_open) {
    const Host *host = &diagnosis->host;
    if (!host->machine.has_core_pmu) {
        report_missing_pmu(diagnosis);
        return;
    }
    Event cycles;
    Error unused;
    SupportTrial trial = {SUPPORT_UNTRIED, NULL};
    if (may_open && host_resolve(host, "cycles", &cycles, &unused) >= 0)
        diagnosis->out_of_memory |= host_try_event(host, &cycles, &trial) < 0;
    const char *name = host->machine.core_types.items[0].pmu.name;
    if (trial.support == SUPPORT_UNSUPPORTED) {
        diagnosis_add(diagnosis, "pmu", SEVERITY_PROBLEM, "The PMU %s refuses to count cycles: %s.", name,
                      trial.reason);
        diagnosis_fix(diagnosis,
                      "See what the driver said: sudo dmesg | grep -i -e 'performance events' -e perfevents");
    } else {
        diagnosis_add(diagnosis, "pmu", SEVERITY_OK, "The kernel has the PMU %s%s.%s", name,
                      trial.support == SUPPORT_WORKS ? ", and it takes cycles" : "",
                      host->machine.model.guest ? " It is a virtual one: 'pmctl selftest' shows what really counts."
                                                : "");
    }
}

static void check_tables(Diagnosis *diagnosis) {
    const Host *host = &diagnosis->host;
    LIST_EACH(type, host->machine.core_types) {
        const CpuSet *model = known_model(&host->catalog, &type);
        if (model) {
            diagnosis_add(diagnosis, "tables", SEVERITY_OK, "%s is %s.", type.model.id,
                          model->name ? model->name : model->id);
            continue;
        }
        diagnosis_add(
            diagnosis, "tables", SEVERITY_NOTE,
            "No event table covers this CPU (%s), so portable names such as l3-misses are fallbacks or unavailable.",
            type.model.id[0] ? type.model.id : "of unknown model");
        diagnosis_fix(diagnosis, "Add a table to " PMUD_DEFAULT_TABLES ", as event-tables.md in the manual shows.");
    }
}

static void check_watchdog(Diagnosis *diagnosis) {
    char text[16];
    if (os_read_file("/proc/sys/kernel/nmi_watchdog", text, sizeof(text)) <= 0 || text_equal(text, "0")) {
        diagnosis_add(diagnosis, "watchdog", SEVERITY_OK, "The NMI watchdog is off.");
        return;
    }
    diagnosis_add(diagnosis, "watchdog", SEVERITY_NOTE,
                  "The NMI watchdog is on, and holds one counter on each CPU. The default profile fits beside it.");
    diagnosis_fix(diagnosis,
                  "Only if you need that counter more than lockup detection:\nsudo sysctl kernel.nmi_watchdog=0");
}

typedef struct RivalSearch {
    pid_t daemon;
    const char *pid;
    size_t descriptors;
    size_t rivals, unreadable;
    Buffer names;
} RivalSearch;

static int note_descriptor(const OsEntry *entry, void *userdata) {
    RivalSearch *search = userdata;
    char path[PATH_MAX], target[32] = "";
    text_format(path, sizeof(path), "/proc/%s/fd/%s", search->pid, entry->name);
    if (readlink(path, target, sizeof(target) - 1) > 0 && text_equal(target, "anon_inode:[perf_event]"))
        search->descriptors++;
    return 0;
}

static int note_process(const OsEntry *entry, void *userdata) {
    RivalSearch *search = userdata;
    uint64_t pid;
    if (parse_u64(entry->name, &pid) < 0 || (pid_t)pid == search->daemon)
        return 0;
    char path[PATH_MAX], name[32] = "?";
    text_format(path, sizeof(path), "/proc/%s/fd", entry->name);
    search->pid = entry->name;
    search->descriptors = 0;
    search->unreadable += os_list_directory(path, note_descriptor, search) == -EACCES;
    if (search->descriptors == 0 || ++search->rivals > RIVALS_NAMED)
        return 0;
    text_format(path, sizeof(path), "/proc/%s/comm", entry->name);
    os_read_file(path, name, sizeof(name));
    buffer_printf(&search->names, "%s%s (pid %s, %zu open)", search->rivals > 1 ? ", " : "", name, entry->name,
                  search->descriptors);
    return 0;
}

/* The kernel does not say which of them use hardware counters. */
static void check_rivals(Diagnosis *diagnosis) {
    RivalSearch search = {.daemon = (pid_t)json_integer_value(json_object_get(diagnosis->status, "pid"))};
    os_list_directory("/proc", note_process, &search);
    if (search.rivals > RIVALS_NAMED)
        buffer_printf(&search.names, " and %zu more", search.rivals - RIVALS_NAMED);
    const char *unseen = search.unreadable > 0 ? " Some processes are hidden from this user: use sudo to see all." : "";
    if (search.rivals == 0) {
        diagnosis_add(diagnosis, "rivals", SEVERITY_OK, "No other process was seen with perf events open.%s", unseen);
    } else {
        diagnosis_add(diagnosis, "rivals", SEVERITY_NOTE,
                      "Others have perf events open, and may compete for counters: %s.%s", buffer_text(&search.names),
                      unseen);
        diagnosis_fix(diagnosis, "If 'pmctl status' shows low coverage, stop them or count fewer events. To lend all "
                                 "counters to a profiler:\npmctl pause -- COMMAND");
    }
    diagnosis->out_of_memory |= search.names.failed;
    buffer_done(&search.names);
}

void diagnose_counters(Diagnosis *diagnosis, bool may_open) {
    check_pmu(diagnosis, may_open);
    check_tables(diagnosis);
    check_watchdog(diagnosis);
    check_rivals(diagnosis);
}
