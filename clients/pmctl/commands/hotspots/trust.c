#include "clients/pmctl/commands/hotspots/trust.h"

#include <math.h>

#include "clients/pmctl/commands/hotspots/daemon-facts.h"
#include "clients/pmctl/commands/hotspots/sampled-event.h"
#include "clients/pmctl/text/number.h"
#include "common/protocol/rules.h"

enum {
    FEW_SAMPLES = 100
};

bool trust_is_precise(const HotspotsRun *run) {
    const Event *event = run->request.event;
    if (event->kind == PMU_SOFTWARE)
        return !event_is_clock(event);
    return run->recording.tally.exact_samples == run->recording.tally.samples;
}

const char *trust_describe_precision(const HotspotsRun *run) {
    if (trust_is_precise(run))
        return "precise: each sample is at the instruction that caused it";
    if (event_is_clock(run->request.event))
        return "has skid: time with interrupts off is charged to the code that turns them on";
    return "has skid: a sample lands some instructions after its cause, at times in the next function";
}

uint64_t trust_lost_samples(const HotspotsRun *run) {
    return run->recording.totals.lost + run->recording.tally.dropped;
}

/* Two standard errors of a share of one half. Samples of unequal weight count for less than their number. */
double trust_margin(const HotspotsRun *run) {
    const Tally *tally = &run->recording.tally;
    return MIN(sqrt(tally->squared_weight) / tally->weight, 1);
}

static Message note_losses(const HotspotsRun *run) {
    const Recording *recording = &run->recording;
    if (recording->totals.lost == 0)
        return (Message){0};
    return message_printf("Samples came faster than they were read. The shares leave out %s of the events; a longer "
                          "--period loses fewer.",
                          format_share(recording->totals.lost_events / MAX(recording->totals.events, 1)).text);
}

static Message note_full_tally(const HotspotsRun *run) {
    const Tally *tally = &run->recording.tally;
    if (tally->dropped == 0)
        return (Message){0};
    return message_printf("There were too many different stacks to keep. The shares leave out %s of the events; sample "
                          "for a shorter time.",
                          format_share(tally->dropped_weight / (tally->weight + tally->dropped_weight)).text);
}

static Message note_throttling(const HotspotsRun *run) {
    if (run->recording.throttles == 0)
        return (Message){0};
    return message_printf(
        "The kernel held back samples %s times, so the busiest moments count for too little; a longer "
        "--period avoids that.",
        format_count((double)run->recording.throttles).text);
}

static Message note_own_coverage(const HotspotsRun *run) {
    double coverage = run->recording.totals.coverage;
    if (!is_estimate(coverage))
        return (Message){0};
    return message_printf("The event shared its counter, and was sampled for %s of the time. 'pmctl pause -- pmctl "
                          "hotspots ...' frees pmud's counters.",
                          format_coverage(coverage).text);
}

static Message note_daemons_coverage(const HotspotsRun *run) {
    if (run->request.event->kind != PMU_CORE)
        return (Message){0};
    return daemon_coverage_cost(run->request.socket, run->recording.started_wall_ns, run->recording.duration_ns);
}

static Message note_cpus(const HotspotsRun *run) {
    size_t count = run->recording.totals.cpus_left_out;
    if (count == 0)
        return (Message){0};
    return message_printf("%zu of the CPUs lack this event, and were left out.", count);
}

static Message note_few_samples(const HotspotsRun *run) {
    const Recording *recording = &run->recording;
    if (recording->tally.samples >= FEW_SAMPLES || recording->last_period == 1)
        return (Message){0};
    return message_printf("So few samples give only a hint. Sample for longer, or with a shorter --period.");
}

static Message note_one_source(const HotspotsRun *run) {
    if (run->request.by_caller)
        return message_printf(
            "The kernel raises this event in its own code, so these are the functions that called it.");
    if (!event_has_one_source(run->request.event) || run->request.with_stacks)
        return (Message){0};
    return message_printf("The kernel raises this event in its own code; --stacks shows what led there.");
}

static Message note_hidden_processes(const HotspotsRun *run) {
    if (run->recording.processes.maps_were_denied)
        return message_printf("Other users' code has no names: reading their maps takes root, or CAP_SYS_PTRACE.");
    if (!run->request.target->cgroup && !proc_sees_all_processes())
        return message_printf("Processes outside this PID namespace have no names; run it in the host's.");
    return (Message){0};
}

int trust_add_notes(HotspotsRun *run) {
    static Message (*const sources[])(const HotspotsRun *) = {
        note_losses, note_full_tally,  note_throttling, note_own_coverage,     note_daemons_coverage,
        note_cpus,   note_few_samples, note_one_source, note_hidden_processes,
    };
    for (size_t i = 0; i < ELEMENTS(sources); i++) {
        Message message = sources[i](run);
        if (!message.text[0])
            continue;
        const char *note = arena_strdup(&run->arena, message.text);
        if (!note || !LIST_APPEND(&run->arena, run->notes, note))
            return -ENOMEM;
    }
    return 0;
}

int trust_explain_no_samples(const HotspotsRun *run, Error *error) {
    const HotspotsRequest *request = &run->request;
    const SamplingTotals *totals = &run->recording.totals;
    const char *event = request->event->name, *target = request->target->title;
    Quantity duration = format_duration(run->recording.duration_ns / NS_PER_MS * NS_PER_MS);
    double period = (double)run->recording.last_period;

    if (isnan(totals->coverage))
        return error_set(error, ENODATA, "no samples: nothing ran in %s for %s; sample while it works, or for longer",
                         target, duration.text);
    if (totals->coverage == 0)
        return error_set(error, ENODATA,
                         "no samples: %s never got a counter, as others have pinned them all; 'pmctl doctor' lists "
                         "them, and 'pmctl pause -- pmctl hotspots ...' frees pmud's",
                         event);
    if (totals->events == 0 || totals->samples > 0 || event_is_clock(request->event))
        return error_set(error, ENODATA,
                         "no samples: %s had no %s to speak of in %s; sample while it does, or for longer "
                         "('pmctl history --bursts' shows when)",
                         target, event, duration.text);
    if (totals->events < 2 * period * (double)cpu_list_count(&request->host->online))
        return error_set(error, ENODATA,
                         "no samples: %s had only %s %s in %s, and a sample takes %s on one CPU; sample for longer, or "
                         "with a shorter --period",
                         target, format_count(totals->events).text, event, duration.text, format_count(period).text);
    return error_set(error, ENODATA,
                     "no samples, although %s %s were counted: the PMU's interrupt does not arrive, as under some "
                     "hypervisors; -e cpu-clock and -e page-faults need none",
                     format_count(totals->events).text, event);
}
