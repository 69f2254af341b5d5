#include "daemon/status/warnings.h"

#include <inttypes.h>

#include "common/base/quantity.h"
#include "common/linux/os.h"
#include "daemon/runtime/log.h"
#include "daemon/status/health.h"
#include "daemon/store/budget.h"

/* A context switch takes some thousands. */
#define FEWEST_INSTRUCTIONS_PER_SWITCH 100

/* NULL unless the event has been counted everywhere for a few seconds. */
static const Peaks *steady_rates(const Status *status, const Store *store, const char *name) {
    const WantedEvent *wanted = layout_event(&status->setup->whole_machine, name);
    const Series *series = store_fed_series(store, name, SCOPE_CPU);
    if (!wanted || !series)
        return NULL;
    Health health = health_of_event(status, wanted);
    const Span lately = {status->read_ns - 5 * NS_PER_SECOND, status->read_ns};
    bool is_steady = spans_overlap_ns(&series->lives, lately) == span_ns(lately) &&
                     health.counters.counting == health.counters.wanted && health_coverage(&health) > 0;
    return is_steady ? &series->machine.peaks : NULL;
}

/* Some hypervisors offer counters that open and run but count next to nothing. */
static bool describe_implausible(const Status *status, const Store *store, Message *ret) {
    const Peaks *instructions = steady_rates(status, store, "instructions");
    const Peaks *switches = instructions ? steady_rates(status, store, "context-switches") : NULL;
    if (!switches || switches->usual_rate < 10 ||
        instructions->usual_rate >= FEWEST_INSTRUCTIONS_PER_SWITCH * switches->usual_rate)
        return false;
    *ret = message_printf("the hardware counts are implausible: %.0f instructions a second cannot make %.0f context "
                          "switches; 'pmctl selftest' checks the counters",
                          instructions->usual_rate, switches->usual_rate);
    return true;
}

static bool describe_idle_group(const Status *status, const Layout *layout, Message *ret) {
    LIST_EACH(group, layout->groups) {
        Health health = health_of_group(status, group);
        int error = health.counters.error;
        /* A cgroup can go between the look that found it and the open. */
        bool went_away = error == -ENODEV || (error == -ENOENT && layout->for_cgroups);
        Message reason;
        if (((error && !went_away) || health.counters.starved > 0) && health_reason(&health, &reason)) {
            *ret = message_printf("the group %s is %s: %s", group->name, error ? "failing" : "starved", reason.text);
            return true;
        }
    }
    return false;
}

bool describe_lost_detail(const Status *status, Message *ret) {
    const AttributionStatus *attribution = &status->attribution;
    if (attribution->error < 0)
        *ret = message_printf("cannot attach or detach the BPF program: %s", strerror(-attribution->error));
    else if (attribution->has_backed_off)
        *ret = message_printf("not counting per %s until there are fewer context switches: at %.2g us for each, it "
                              "would have gone over [attribution] max_overhead (%g%%)",
                              attribution->detail == DETAIL_NONE ? "cgroup or process" : "process",
                              attribution->switch_ns / NS_PER_US, 100 * status->setup->config.attribution.max_overhead);
    else
        return false;
    return true;
}

static bool describe_overflow(const Status *status, Message *ret) {
    if (status->attribution.overflow_ns == 0 || status->read_ns > status->attribution.overflowed_ns + NS_PER_MINUTE)
        return false;
    *ret = message_printf("more cgroups ran on one CPU than a sample has room for, so some read too low and the rest "
                          "of their work is in (other); a shorter interval avoids that");
    return true;
}

static bool describe_cgroups(const Status *status, Message *ret) {
    const CgroupStatus *cgroups = &status->cgroups;
    uint64_t max = attribution_max_cgroups(status->setup);
    if (cgroups->error < 0)
        *ret = message_printf("cannot follow the cgroups: %s", strerror(-cgroups->error));
    else if (cgroups->left_out > 0 && cgroups->counted < max)
        *ret = message_printf("left out %" PRIu64 " of the matching cgroups: pmud may not read their directories, or "
                              "their names print the same as another's",
                              cgroups->left_out);
    else if (cgroups->left_out > 0)
        *ret = message_printf("left out %" PRIu64 " of the matching cgroups, as [cgroups] max is %" PRIu64,
                              cgroups->left_out, max);
    else
        return false;
    return true;
}

static bool describe_history(const Status *status, const Store *store, Message *ret) {
    uint64_t limit = status->setup->config.history_memory;
    if (status->lacks_memory)
        *ret = message_printf("there is no memory for all CPUs' counts and history; a lower history_memory needs less");
    else if (store->retention.bytes > limit)
        *ret = message_printf("history takes %s at its shortest, which is more than history_memory (%s)",
                              format_size(store->retention.bytes).text, format_size(limit).text);
    else if (store->retention.shortened)
        *ret =
            message_printf("history_memory (%s) shortens history to %s of samples, %s of seconds and %s of minutes",
                           format_size(limit).text, format_duration(status_reach_ns(status, store, TIER_SAMPLES)).text,
                           format_duration(status_reach_ns(status, store, TIER_SECONDS)).text,
                           format_duration(status_reach_ns(status, store, TIER_MINUTES)).text);
    else if (budget_has_dropped_rows(store))
        *ret = message_printf("history_memory (%s) shortens the history of the least busy cgroups",
                              format_size(limit).text);
    else
        return false;
    return true;
}

bool warning_describe(const Status *status, const Store *store, Warning warning, Message *ret) {
    switch (warning) {
    case WARNING_IMPLAUSIBLE:
        return describe_implausible(status, store, ret);
    case WARNING_NOT_COUNTING:
        return describe_idle_group(status, &status->setup->whole_machine, ret) ||
               describe_idle_group(status, &status->setup->per_cgroup, ret);
    case WARNING_ATTRIBUTION:
        return describe_lost_detail(status, ret) || describe_overflow(status, ret);
    case WARNING_CGROUPS:
        return describe_cgroups(status, ret);
    default:
        return describe_history(status, store, ret);
    }
}

void warnings_log(WarningLog *log, const Status *status, const Store *store) {
    static const char *const topics[] = {"plausibility", "groups", "attribution", "cgroups", "history"};
    uint64_t now_ns = os_now_ns();
    for (Warning warning = 0; warning < WARNING_COUNT; warning++) {
        Message message;
        if (now_ns < log->quiet_until_ns[warning])
            continue;
        bool holds = warning_describe(status, store, warning, &message);
        if (holds && !log->logged[warning])
            log_message(LOG_WARNING, topics[warning], "%s", message.text);
        if (holds)
            log->quiet_until_ns[warning] = now_ns + 10 * NS_PER_MINUTE;
        log->logged[warning] = holds;
    }
}
