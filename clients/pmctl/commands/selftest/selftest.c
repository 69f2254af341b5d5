#include <math.h>
#include <sched.h>

#include "clients/pmctl/cli/commands.h"
#include "clients/pmctl/commands/selftest/loops.h"
#include "clients/pmctl/commands/selftest/selftest-report.h"
#include "common/base/quantity.h"
#include "common/base/suggest.h"
#include "common/base/text.h"
#include "common/linux/os.h"
#include "common/linux/topology.h"

/* For a last-level cache that the firmware does not describe, as on many Arm servers. */
static const uint64_t ASSUMED_L3_BYTES = UINT64_C(128) << 20;

typedef struct Selftest {
    Host host;
    DaemonWitness daemon;
    AttributionCheck attribution;
    Costs costs;
    SelftestReport report;
    bool as_text;
    size_t steps, steps_begun;
} Selftest;

/* A CPU mask for every possible CPU number. */
typedef struct Affinity {
    cpu_set_t sets[CPU_LIMIT / CPU_SETSIZE];
} Affinity;

/* The one that we are on, unless the daemon counts only others. */
static int choose_cpu(const DaemonWitness *daemon) {
    Affinity allowed;
    int current = sched_getcpu();
    if (daemon_witness_counts_cpu(daemon, current) || sched_getaffinity(0, sizeof(allowed), allowed.sets) < 0)
        return current;
    for (int cpu = 0; cpu < CPU_LIMIT; cpu++)
        if (CPU_ISSET_S((size_t)cpu, sizeof(allowed), allowed.sets) && daemon_witness_counts_cpu(daemon, cpu))
            return cpu;
    return current;
}

static int pin_to_cpu(const Invocation *call, Selftest *test, Error *error) {
    int chosen = choose_cpu(&test->daemon);
    uint64_t cpu = (uint64_t)MAX(chosen, 0);
    int r = option_count(call, "cpu", 0, CPU_LIMIT - 1, &cpu, error);
    if (r < 0)
        return r;
    Affinity one = {0};
    CPU_SET_S(cpu, sizeof(one), one.sets);
    test->report.cpu = (int)cpu;
    if (sched_setaffinity(0, sizeof(one), one.sets) >= 0)
        return 0;
    if (errno == EINVAL)
        return usage_error(error, "CPU %d is not online, or not in this process's cpuset", (int)cpu);
    return error_set(error, errno, "cannot move to CPU %d: %m", (int)cpu);
}

/* 0 when the kernel does not know. */
static uint64_t read_l3_bytes(int cpu) {
    for (int index = 0;; index++) {
        char path[128], text[32];
        uint64_t bytes;
        Error unused;
        text_format(path, sizeof(path), CPU_DIRECTORY "/cpu%d/cache/index%d/level", cpu, index);
        if (os_read_file(path, text, sizeof(text)) < 0)
            return 0;
        text_format(path, sizeof(path), CPU_DIRECTORY "/cpu%d/cache/index%d/size", cpu, index);
        if (text_equal(text, "3") && os_read_file(path, text, sizeof(text)) > 0 &&
            parse_size(text, &bytes, &unused) >= 0)
            return bytes;
    }
}

static Check check_run(Selftest *test, Field *field, const Expectation *expectation, const OwnCounter *own, Run run,
                       CheckOutcome *outcome) {
    const Workload *workload = outcome->workload;
    Arena *arena = test->host.arena;
    if (workload->set_up)
        workload->set_up(field, run);

    /* The daemon's reads are outermost, so that they enclose ours. */
    WitnessCount daemon_before = daemon_witness_read(&test->daemon, arena, expectation->event, test->report.cpu);
    WitnessCount own_before = own_counter_read(own);
    uint64_t started_ns = os_now_ns();
    workload->run(field);
    outcome->step_ns[run] = (double)(os_now_ns() - started_ns) / (double)field->steps;
    WitnessCount own_after = own_counter_read(own);
    WitnessCount daemon_after = daemon_witness_read(&test->daemon, arena, expectation->event, test->report.cpu);

    Range per_step = expectation->per_step[run];
    Range expected = {per_step.low * (double)field->steps, per_step.high * (double)field->steps};
    Judgement judgement = judge_own(expected, own_before, own_after);
    if (run == RUN_WARM && workload->must_stay_cached)
        judgement = excuse_eviction(judgement, expected, outcome->step_ns);
    return (Check){expectation->event, run, expected, judgement, judge_daemon(expected, daemon_before, daemon_after)};
}

/* One event at a time, so that the test needs only the one counter that the daemon and the watchdog leave. */
static int check_event(Selftest *test, Field *field, const Expectation *expectation, CheckOutcome *outcome,
                       Error *error) {
    CLEANUP(own_counter_close) OwnCounter own = {.fd = -1};
    int r = own_counter_open(&test->host, expectation->event, test->report.cpu, &own, error);
    if (r < 0)
        return r;
    for (Run run = 0; run < RUN_KINDS; run++) {
        Judgement skipped = judge_unavailable(own.absent ? own.absent : outcome->skipped);
        outcome->checks[outcome->check_count++] = outcome->skipped
                                                      ? (Check){expectation->event, run, {NAN, NAN}, skipped, skipped}
                                                      : check_run(test, field, expectation, &own, run, outcome);
    }
    if (!own.absent && !test->report.timed_event) {
        test->report.timed_event = expectation->event;
        test->report.read_ns = own_counter_read_cost(&own);
    }
    return 0;
}

/* Sets `skipped` where the workload cannot run. */
static int prepare_field(Selftest *test, Field *field, CheckOutcome *outcome, Error *error) {
    const Workload *workload = outcome->workload;
    uint64_t l3_bytes = test->report.l3_bytes;
    if (!loops_are_exact && !workload->is_portable) {
        outcome->skipped = NOT_PORTABLE;
        return 0;
    }
    if (workload->needs_l3_size && l3_bytes == 0) {
        /* A guessed size takes much memory, and is worth it only when there is a counter to check. */
        CLEANUP(own_counter_close) OwnCounter own = {.fd = -1};
        int r = own_counter_open(&test->host, workload->expectations[0].event, test->report.cpu, &own, error);
        outcome->skipped = own.absent;
        if (r < 0 || own.absent)
            return r;
        l3_bytes = ASSUMED_L3_BYTES;
    }

    Error why;
    if (workload->prepare(field, l3_bytes, &why) < 0 &&
        !(outcome->skipped = arena_strdup(test->host.arena, why.message)))
        return error_no_memory(error);
    outcome->bytes = field->size;
    outcome->steps = field->steps;
    return 0;
}

static int run_workload(Selftest *test, const Workload *workload, CheckOutcome *outcome, Error *error) {
    CLEANUP(field_done) Field field = {0};
    *outcome = (CheckOutcome){.workload = workload, .step_ns = {NAN, NAN}};
    int r = prepare_field(test, &field, outcome, error);
    for (size_t i = 0; r >= 0 && i < ELEMENTS(workload->expectations) && workload->expectations[i].event; i++)
        r = check_event(test, &field, &workload->expectations[i], outcome, error);
    if (r >= 0 && !LIST_APPEND(test->host.arena, test->report.outcomes, *outcome))
        return error_no_memory(error);
    return r;
}

static int check_attribution(Selftest *test, Error *error) {
    int r = attribution_check(&test->daemon, test->host.arena, test->report.cpu, &test->attribution, error);
    if (r < 0)
        return r;
    test->report.attribution = &test->attribution;
    return test->as_text ? selftest_print_attribution(&test->report, error) : 0;
}

static int measure_costs(Selftest *test, Error *error) {
    int r = costs_measure(&test->host, &test->daemon, &test->costs, error);
    if (r < 0)
        return r;
    test->report.costs = &test->costs;
    return test->as_text ? selftest_print_costs(&test->report, error) : 0;
}

/* These come after the workloads, and are chosen by name as those are. */
typedef struct Extra {
    const char *name;
    const char *summary;
    int (*run)(Selftest *test, Error *error);
} Extra;

static const Extra EXTRAS[] = {
    {"attribution", "a child process does known work, and the daemon names it", check_attribution},
    {"costs", "the time of a sweep and of a context switch", measure_costs},
    {0},
};

static bool is_chosen(const Invocation *call, const char *name) {
    return call->operands.count == 0 || string_list_contains(&call->operands, name);
}

static int check_name(const char *name, Error *error) {
    Suggestion suggestion = {.typed = name};
    bool is_known = false;
    for (const Workload *workload = WORKLOADS; workload->name; workload++) {
        is_known |= text_equal(workload->name, name);
        suggestion_offer(&suggestion, workload->name);
    }
    for (const Extra *extra = EXTRAS; extra->name; extra++) {
        is_known |= text_equal(extra->name, name);
        suggestion_offer(&suggestion, extra->name);
    }
    return is_known ? 0 : usage_error(error, "there is no workload '%s'%s", name, suggestion_phrase(&suggestion));
}

static int check_names(const Invocation *call, Error *error) {
    int r = 0;
    LIST_EACH(name, call->operands)
        if (r >= 0)
            r = check_name(name, error);
    return r;
}

static void announce(Selftest *test, const char *name, const char *summary) {
    test->steps_begun++;
    if (test->as_text)
        selftest_print_step(name, summary, test->steps_begun, test->steps);
    else if (isatty(STDERR_FILENO))
        print_notice("[%zu/%zu] %s", test->steps_begun, test->steps, name);
}

static int run_steps(const Invocation *call, Selftest *test, Error *error) {
    for (const Workload *workload = WORKLOADS; workload->name; workload++)
        test->steps += is_chosen(call, workload->name);
    for (const Extra *extra = EXTRAS; extra->name; extra++)
        test->steps += is_chosen(call, extra->name);

    int r = 0;
    for (const Workload *workload = WORKLOADS; r >= 0 && workload->name; workload++) {
        if (!is_chosen(call, workload->name))
            continue;
        announce(test, workload->name, workload->summary);
        CheckOutcome outcome;
        r = run_workload(test, workload, &outcome, error);
        if (r >= 0 && test->as_text)
            r = selftest_print_outcome(&test->report, &outcome, error);
    }
    for (const Extra *extra = EXTRAS; r >= 0 && extra->name; extra++) {
        if (!is_chosen(call, extra->name))
            continue;
        announce(test, extra->name, extra->summary);
        r = extra->run(test, error);
    }
    return r;
}

/* Costs alone check nothing, and were not asked to. */
static bool has_failed(const SelftestReport *report) {
    size_t counts[VERDICT_KINDS] = {0};
    CheckVerdict verdict = selftest_verdict(report, counts);
    return verdict == VERDICT_FAIL || (verdict == VERDICT_UNAVAILABLE && counts[VERDICT_UNAVAILABLE] > 0);
}

static void selftest_done_cleanup(Selftest *test) {
    daemon_witness_close_cleanup(&test->daemon);
}

static int run_selftest(const Invocation *call, Error *error) {
    CLEANUP(selftest_done) Selftest test = {.daemon.connection = CONNECTION_CLOSED};
    test.report = (SelftestReport){.arena = call->arena, .host = &test.host, .daemon = &test.daemon};
    int r = check_names(call, error);
    if (r >= 0)
        r = host_load(call, &test.host, error);
    if (r >= 0 && daemon_witness_open(&test.daemon, call->arena, call->socket) < 0)
        r = error_no_memory(error);
    if (r >= 0)
        r = pin_to_cpu(call, &test, error);
    if (r < 0)
        return r;
    test.report.l3_bytes = read_l3_bytes(test.report.cpu);

    test.as_text = !option_given(call, "json");
    if (test.as_text)
        selftest_print_start(&test.report);
    r = run_steps(call, &test, error);
    if (r >= 0 && test.as_text)
        selftest_print_end(&test.report);
    else if (r >= 0)
        r = print_json(stdout, selftest_json(&test.report), error);
    return r < 0 ? r : has_failed(&test.report);
}

const Command command_selftest = {
    .name = "selftest",
    .summary = "Check the counters against workloads of known cost",
    .usage = "[WORKLOAD]... [--cpu N] [--json]",
    .description = "Runs small workloads on one CPU, and compares what they must cause with this\n"
                   "thread's own counters and, if one runs, with the daemon's. The workloads are\n"
                   "compute, branches, faults, inside-l3, beyond-l3, inside-tlb and beyond-tlb.\n"
                   "After them, attribution checks that the daemon charges a child's work to it,\n"
                   "and costs times a sweep and a context switch. The output names neither the\n"
                   "machine nor its work, so it can be pasted into a report.\n"
                   "It takes a few seconds, and memory of 256M or four times the L3.\n"
                   "Exits 1 when a check fails, or when none could be made.",
    .options =
        (const Option[]){
            {.name = "cpu", .argument = "N", .help = "the CPU to run on (the current one)"},
            OPTION_TABLES,
            OPTION_JSON,
            {0},
        },
    .max_operands = SIZE_MAX,
    .run = run_selftest,
};
