#include "daemon/status/warnings.h"

#include <inttypes.h>

#include "common/base/quantity.h"
#include "common/linux/os.h"
#include "daemon/status/health.h"
#include "daemon/count/sampler-history.h"
#include "daemon/runtime/log.h"

/* A context switch takes some thousands. */
#define FEWEST_INSTRUCTIONS_PER_SWITCH 100

static const Bursts *steady_rates(const Sampler *sampler, const char *name) {
    const WantedEvent *wanted = layout_event(&sampler->setup->whole_machine, name);
    if (!wanted || !wanted->series)
        return NULL;
    const Track *track = meter_track(sampler->machine, wanted->series);
    Health health = health_of_event(sampler, wanted);
    bool is_steady = sampler->read_ns > track->born_ns + 5 * NS_PER_SECOND && health.counting_places == health.places &&
                     health_coverage(&health) > 0;
    return is_steady ? &track->bursts : NULL;
}

/* Some hypervisors offer counters that open and run but count next to nothing. */
static bool describe_implausible(const Sampler *sampler, Error *ret) {
    const Bursts *instructions = steady_rates(sampler, "instructions");
    const Bursts *switches = instructions ? steady_rates(sampler, "context-switches") : NULL;
    if (!switches || switches->usual_rate < 10 ||
        instructions->usual_rate >= FEWEST_INSTRUCTIONS_PER_SWITCH * switches->usual_rate)
        return false;
    error_format(ret, 0,
                 "the hardware counts are implausible: %.0f instructions a second cannot make %.0f context switches; "
                 "'pmctl selftest' checks the counters",
                 instructions->usual_rate, switches->usual_rate);
    return true;
}

static bool describe_idle_group(const Sampler *sampler, const Layout *layout, Error *ret) {
    LIST_EACH(group, layout->groups) {
        Health health = health_of_group(sampler, group);
        /* A cgroup can go between the scan that found it and the open. */
        bool went_away = health.error == -ENODEV || (health.error == -ENOENT && layout->for_cgroups);
        if (((health.error && !went_away) || health.starved_places > 0) && health_reason(&health, ret)) {
            error_prepend(ret, "the group %s is %s", group->name, health.error ? "failing" : "starved");
            return true;
        }
    }
    return false;
}

static bool describe_cgroups(const Sampler *sampler, Error *ret) {
    const Cgroups *cgroups = &sampler->cgroups;
    if (cgroups->error < 0)
        error_format(ret, cgroups->error, "cannot follow the cgroups: %m");
    else if (cgroups->left_out > 0 && cgroups->counted < sampler->setup->config.cgroups.max)
        error_format(ret, 0,
                     "left out %" PRIu64 " of the matching cgroups: pmud may not read their directories, or their "
                     "names print the same as another's",
                     cgroups->left_out);
    else if (cgroups->left_out > 0)
        error_format(ret, 0, "left out %" PRIu64 " of the matching cgroups, as [cgroups] max is %" PRIu64,
                     cgroups->left_out, sampler->setup->config.cgroups.max);
    return cgroups->error < 0 || cgroups->left_out > 0;
}

static bool describe_history(const Sampler *sampler, Error *ret) {
    const Retention *retention = &sampler->retention;
    uint64_t limit = sampler->setup->config.history_memory;
    if (retention->bytes > limit)
        error_format(ret, 0, "history takes %s at its shortest, which is more than history_memory (%s)",
                     format_size(retention->bytes).text, format_size(limit).text);
    else if (retention->shortened)
        error_format(ret, 0, "history_memory (%s) shortens history to %s of samples, %s of seconds and %s of minutes",
                     format_size(limit).text, format_duration(history_reach_ns(sampler, TIER_SAMPLES)).text,
                     format_duration(history_reach_ns(sampler, TIER_SECONDS)).text,
                     format_duration(history_reach_ns(sampler, TIER_MINUTES)).text);
    return retention->bytes > limit || retention->shortened;
}

bool warning_describe(const Sampler *sampler, Warning warning, Error *ret) {
    switch (warning) {
    case WARNING_IMPLAUSIBLE:
        return describe_implausible(sampler, ret);
    case WARNING_NOT_COUNTING:
        return describe_idle_group(sampler, &sampler->setup->whole_machine, ret) ||
               describe_idle_group(sampler, &sampler->setup->per_cgroup, ret);
    case WARNING_CGROUPS:
        return describe_cgroups(sampler, ret);
    default:
        return describe_history(sampler, ret);
    }
}

void warnings_log(WarningLog *log, const Sampler *sampler) {
    static const char *const topics[] = {"plausibility", "groups", "cgroups", "history"};
    uint64_t now_ns = os_now_ns();
    for (Warning warning = 0; warning < WARNING_COUNT; warning++) {
        Error text;
        if (now_ns < log->quiet_until_ns[warning])
            continue;
        bool holds = warning_describe(sampler, warning, &text);
        if (holds && !log->logged[warning])
            log_message(LOG_WARNING, topics[warning], "%s", text.message);
        if (holds)
            log->quiet_until_ns[warning] = now_ns + 10 * NS_PER_MINUTE;
        log->logged[warning] = holds;
    }
}
