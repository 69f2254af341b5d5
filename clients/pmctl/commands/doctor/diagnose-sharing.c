/* What other tools are left with, and which PMUs wait for a module. */

#include <linux/perf_event.h>

#include "clients/pmctl/commands/doctor/diagnosis.h"
#include "common/base/text.h"
#include "common/linux/pmu-drivers.h"

enum {
    /* Plain `perf stat` counts cycles, instructions, branches and their misses. */
    COUNTERS_FOR_PERF_STAT = 4
};

/* The size of the largest group that runs on this process now. Mispredictions have no fixed counter on any CPU, so it
 * is the number of general ones that are free. Negative when the kernel does not count that event. */
static int count_free_counters(const Machine *machine) {
    Encoding event = {PERF_TYPE_HARDWARE, EXCLUDE_KERNEL | EXCLUDE_HYPERVISOR, {PERF_COUNT_HW_BRANCH_MISSES}};
    if (machine->guests_left_out)
        event.exclusions |= EXCLUDE_GUEST;
    GroupRequest request = {.target = TARGET_TASK, .cpu = -1};
    for (bool runs = true; runs && request.count < GROUP_MAX_EVENTS;) {
        int fds[GROUP_MAX_EVENTS];
        size_t refused;
        GroupReading reading;
        request.events[request.count++] = event;
        if (counter_group_open(&request, fds, &refused) < 0)
            return request.count == 1 ? -1 : (int)request.count - 1;
        runs = counter_group_read(fds[0], request.count, &reading) >= 0 && reading.running_ns > 0;
        counter_group_close(fds, request.count);
    }
    return (int)request.count - 1;
}

static void check_room_for_perf(Diagnosis *diagnosis) {
    int free_counters = count_free_counters(&diagnosis->host.machine);
    if (free_counters < 0)
        return;
    bool is_enough = free_counters >= COUNTERS_FOR_PERF_STAT;
    diagnosis_add(diagnosis, "perf", is_enough ? SEVERITY_OK : SEVERITY_NOTE,
                  "Beside the daemon, %d general counter%s free for 'perf stat CMD'.%s", free_counters,
                  free_counters == 1 ? " is" : "s are",
                  is_enough ? ""
                            : " More events take turns, and a larger {group} or a short command shows <not counted>. "
                              "'pmctl stat --task' makes its own room.");
    if (!is_enough)
        diagnosis_fix(diagnosis, "Pin the group, as in perf stat -e '{cycles,instructions}:D', or borrow all the "
                                 "counters:\nsudo pmctl pause -- perf stat CMD");
}

static bool has_pmu_like(const Machine *machine, const char *prefix) {
    LIST_EACH(pmu, machine->pmus)
        if (text_after(pmu.name, prefix))
            return true;
    return false;
}

static void check_modules(Diagnosis *diagnosis) {
    static const struct {
        const char *pmu, *serves;
    } needs[] = {{"uncore_imc", "DRAM bandwidth"}, {"amd_l3", "L3 latency and DRAM bandwidth"}, {"power", "power"}};
    const Machine *machine = &diagnosis->host.machine;
    for (size_t i = 0; i < ELEMENTS(needs); i++) {
        const char *hint = pmu_module_hint(&machine->model, needs[i].pmu);
        if (!hint || has_pmu_like(machine, needs[i].pmu))
            continue;
        diagnosis_add(diagnosis, "modules", SEVERITY_NOTE, "The kernel has no PMU %s, so %s cannot be measured.",
                      needs[i].pmu, needs[i].serves);
        diagnosis_fix(diagnosis, "As root, %s, and list it in /etc/modules-load.d. A running daemon picks it up.",
                      hint);
    }
}

void diagnose_sharing(Diagnosis *diagnosis, bool may_open) {
    const Machine *machine = &diagnosis->host.machine;
    if (!machine->has_core_pmu)
        return;
    check_modules(diagnosis);
    if (machine->guests_left_out)
        diagnosis_add(diagnosis, "guests", SEVERITY_OK, "Here, %s.", machine->guests_left_out);
    if (may_open && diagnosis->status && !json_is_true(json_object_get(diagnosis->status, "paused")))
        check_room_for_perf(diagnosis);
}
