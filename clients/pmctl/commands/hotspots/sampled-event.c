#include "clients/pmctl/commands/hotspots/sampled-event.h"

#include <linux/perf_event.h>

#include "clients/pmctl/commands/hotspots/daemon-facts.h"

static bool is_software(const Event *event, uint64_t config) {
    const Encoding *encoding = &event->codes.items[0].encoding;
    return event->kind == PMU_SOFTWARE && encoding->type == PERF_TYPE_SOFTWARE && encoding->config[0] == config;
}

bool event_is_clock(const Event *event) {
    return is_software(event, PERF_COUNT_SW_CPU_CLOCK) || is_software(event, PERF_COUNT_SW_TASK_CLOCK);
}

bool event_has_one_source(const Event *event) {
    bool is_tracepoint = event->kind == PMU_SOFTWARE && event->codes.items[0].encoding.type == PERF_TYPE_TRACEPOINT;
    return is_tracepoint || is_software(event, PERF_COUNT_SW_CONTEXT_SWITCHES) ||
           is_software(event, PERF_COUNT_SW_CPU_MIGRATIONS);
}

uint64_t event_shortest_period(const Event *event) {
    static const char *const once_a_cycle[] = {"cycles", "clk", "inst", "slots", "uops"};
    if (event_is_clock(event))
        return 250 * NS_PER_US;
    if (event->kind != PMU_CORE)
        return 1;
    for (size_t i = 0; i < ELEMENTS(once_a_cycle); i++)
        if (strcasestr(event->spelling, once_a_cycle[i]))
            return 100000;
    return 1000;
}

static int refuse_metric(const TableMetric *metric, Error *error) {
    CLEANUP(buffer_done) Buffer inputs = {0};
    LIST_EACH(input, metric->formula.inputs)
        buffer_printf(&inputs, "%s%s", inputs.length > 0 ? ", " : "", input);
    return usage_error(error, "%s is a metric, and only an event can be sampled; take one of its events: %s",
                       metric->name, buffer_text(&inputs));
}

static int check_can_sample(const Host *host, const Event *event, Error *error) {
    static const char instead[] = "take an event that a core counts, such as l3-misses or cycles";
    if (event->kind == PMU_UNCORE)
        return error_set(error, EOPNOTSUPP,
                         "%s cannot be sampled: it is counted outside the cores, which do not tell it their code; %s",
                         event->name, instead);
    if (event->kind == PMU_PER_CPU)
        return error_set(error, EOPNOTSUPP, "%s cannot be sampled: its register raises no interrupt; %s", event->name,
                         instead);
    if (event->kind == PMU_CORE && !host->machine.has_core_pmu)
        return error_set(error, EOPNOTSUPP, "%s cannot be sampled: %s; -e cpu-clock and -e page-faults need none",
                         event->name, describe_missing_pmu(&host->machine));
    const char *missing = "no PMU of this machine has it";
    LIST_EACH(code, event->codes) {
        if (code.missing)
            missing = code.missing;
        else if (code.needs_slots)
            return error_set(error, EOPNOTSUPP,
                             "%s cannot be sampled: the CPU gives it only as a share of all slots; %s", event->name,
                             instead);
        else
            return 0;
    }
    return error_set(error, EOPNOTSUPP, "%s cannot be sampled: %s", event->name, missing);
}

static int choose_default(const Host *host, Event *ret, Error *error) {
    static const char *const preferred[] = {"l3-misses", "cycles"};
    for (size_t i = 0; host->machine.has_core_pmu && i < ELEMENTS(preferred); i++) {
        SupportTrial trial;
        int r = host_resolve(host, preferred[i], ret, error);
        if (r < 0)
            return r;
        if (host_try_event(host, ret, &trial) < 0)
            return error_no_memory(error);
        if (trial.support == SUPPORT_WORKS)
            return 0;
    }
    return host_resolve(host, "cpu-clock", ret, error);
}

int sampled_event_choose(const Host *host, const char *socket, const char *spelling, Event *ret, Error *error) {
    if (!spelling)
        return choose_default(host, ret, error);
    spelling = daemon_spelling_of(socket, spelling, host->arena) ?: spelling;
    const TableMetric *metric =
        catalog_metric_for(&host->catalog, spelling, &host->machine) ?: catalog_metric(&host->catalog, spelling);
    if (metric)
        return refuse_metric(metric, error);

    EventList list = {0};
    if (event_list_parse(host->arena, spelling, "--event", &list, error) < 0)
        return -ERROR_USAGE;
    if (list.count != 1 || list.items[0].spellings.count != 1)
        return usage_error(error, "hotspots samples one event at a time; run it once for each");
    int r = host_resolve(host, list.items[0].spellings.items[0], ret, error);
    return r < 0 ? r : check_can_sample(host, ret, error);
}
