#include "daemon/upkeep.h"

#include "common/linux/os.h"
#include "common/linux/pmu-drivers.h"

#define REST_NS (10 * NS_PER_SECOND)
#define TRACEPOINT_LOOK_EVERY_NS (5 * NS_PER_SECOND)

void upkeep_begin_setup(Upkeep *upkeep, const Status *status) {
    baselines_take(&upkeep->baselines, status);
    upkeep->resting_until_ns = 0;
}

void upkeep_done(Upkeep *upkeep) {
    baselines_done(&upkeep->baselines);
}

/* A module registers its PMUs one by one, and an event must not be counted on only the first of them. So a change
 * counts once it has stood for two looks. */
static bool drivers_have_changed(Upkeep *upkeep, const Machine *machine) {
    uint64_t before = upkeep->drivers_fingerprint;
    if (pmu_drivers_fingerprint(&upkeep->drivers_fingerprint) < 0)
        return false;
    return upkeep->drivers_fingerprint != machine->drivers_fingerprint && upkeep->drivers_fingerprint == before;
}

void upkeep_run(Upkeep *upkeep, Reloader *reloader, const Status *status) {
    const Setup *setup = status->setup;
    uint64_t now_ns = os_now_ns();
    if (reloader->is_running || now_ns < upkeep->resting_until_ns)
        return;

    Amendments amendments = setup->amendments;
    bool is_out_of_date = additions_remove_expired(&amendments, now_ns);
    is_out_of_date |= false_counters_find(&upkeep->baselines, status, &amendments);
    is_out_of_date |= drivers_have_changed(upkeep, &setup->machine);
    if (is_out_of_date) {
        upkeep->resting_until_ns = now_ns + REST_NS;
        reloader_replan(reloader, &amendments);
    } else if (now_ns >= upkeep->next_tracepoint_look_ns && setup_lacks_tracepoints(setup)) {
        upkeep->next_tracepoint_look_ns = now_ns + TRACEPOINT_LOOK_EVERY_NS;
        reloader_look_for_tracepoints(reloader);
    }
}
