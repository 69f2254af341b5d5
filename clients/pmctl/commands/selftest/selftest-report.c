#include "clients/pmctl/commands/selftest/selftest-report.h"

#include <math.h>
#include <sys/utsname.h>

#include "clients/pmctl/text/footnotes.h"
#include "clients/pmctl/text/number.h"
#include "clients/pmctl/text/table.h"
#include "common/base/text.h"

static const char *const RUN_NAMES[RUN_KINDS] = {"cold", "warm"};

/* Over the cold and the warm run of one event, which `checks` begins with. */
static CheckVerdict event_verdict(const Check *checks) {
    CheckVerdict verdict = VERDICT_UNAVAILABLE;
    for (Run run = 0; run < RUN_KINDS; run++) {
        /* A count that may be zero shows nothing by passing. */
        CheckVerdict seen = MAX(checks[run].own.verdict, checks[run].daemon.verdict);
        if (seen == VERDICT_FAIL || checks[run].expected.low > 0)
            verdict = MAX(verdict, seen);
    }
    return verdict;
}

static CheckVerdict outcome_verdict(const CheckOutcome *outcome, size_t counts[static VERDICT_KINDS]) {
    CheckVerdict verdict = VERDICT_UNAVAILABLE;
    for (size_t i = 0; i < outcome->check_count; i += RUN_KINDS) {
        counts[event_verdict(&outcome->checks[i])]++;
        verdict = MAX(verdict, event_verdict(&outcome->checks[i]));
    }
    return verdict;
}

CheckVerdict selftest_verdict(const SelftestReport *report, size_t counts[static VERDICT_KINDS]) {
    CheckVerdict verdict = VERDICT_UNAVAILABLE;
    for (size_t i = 0; i < report->outcomes.count; i++) {
        CheckVerdict next = outcome_verdict(&report->outcomes.items[i], counts);
        verdict = MAX(verdict, next);
    }
    for (size_t i = 0; report->attribution && i < ATTRIBUTED_WORKLOADS; i++) {
        counts[report->attribution->events[i].charged.verdict]++;
        verdict = MAX(verdict, report->attribution->events[i].charged.verdict);
    }
    return verdict;
}

static struct utsname kernel(void) {
    struct utsname name = {0};
    uname(&name);
    return name;
}

static const char *daemon_text(const SelftestReport *report, const char *object, const char *key) {
    const json_t *status = report->daemon->status;
    return json_string_value(json_object_get(object ? json_object_get(status, object) : status, key));
}

static double daemon_interval_us(const SelftestReport *report) {
    const json_t *interval = json_object_get(report->daemon->status, "interval_us");
    return interval ? json_number_value(interval) : NAN;
}

/* All that a reader of a pasted report needs, and nothing that names the machine or its work. */
void selftest_print_start(const SelftestReport *report) {
    const Machine *machine = &report->host->machine;
    const struct utsname system = kernel();
    print_field(stdout, 8, "System", "pmctl " PMUD_VERSION ", Linux %s on %s, %zu CPUs%s, %s", system.release,
                system.machine, cpu_list_count(&report->host->online), machine->model.guest ? ", virtual" : "",
                machine->has_core_pmu ? "with a PMU" : "no PMU");
    print_field(stdout, 8, "CPU", "%d: %s%s%s, L3 %s", report->cpu, machine->model.name,
                machine->model.name[0] ? ", " : "", machine->model.id,
                report->l3_bytes > 0 ? format_size(report->l3_bytes).text : "of unknown size");
    if (report->daemon->absent) {
        print_field(stdout, 8, "Daemon", "%s", report->daemon->absent);
        return;
    }
    const char *version = daemon_text(report, NULL, "version"), *mode = daemon_text(report, "attribution", "mode");
    print_field(stdout, 8, "Daemon", "pmud %s, every %s, attribution %s", version ? version : "-",
                format_duration((uint64_t)MAX(0, daemon_interval_us(report)) * NS_PER_US).text, mode ? mode : "-");
    print_field(stdout, 8, "", "It counts all work on that CPU, so it may be above a range.");
}

void selftest_print_step(const char *name, const char *summary, size_t number, size_t total) {
    printf("\n[%zu/%zu] %s: %s\n", number, total, name, summary);
    fflush(stdout);
}

static void add_judgement(SelftestReport *report, Table *table, const Judgement *judgement) {
    char mark[FOOTNOTE_MARK_SIZE];
    table->failed |= footnote_mark(report->arena, &report->footnotes, judgement->reason, mark) < 0;
    if (judgement->verdict == VERDICT_UNAVAILABLE)
        table_cell(table, "unavailable%s", mark);
    else
        table_cell(table, "%6s %s%s",
                   mark_estimate(format_number(judgement->count), is_estimate(judgement->coverage)).text,
                   judgement->verdict == VERDICT_FAIL ? "FAIL" : "pass", mark);
}

static Quantity format_nanoseconds(double ns) {
    return ns < 999 ? format_number(ns) : format_count(ns);
}

int selftest_print_outcome(SelftestReport *report, const CheckOutcome *outcome, Error *error) {
    if (!outcome->skipped)
        printf("  %s %ss%s%s: %s ns each cold, %s ns warm\n", format_count((double)outcome->steps).text,
               outcome->workload->step, outcome->bytes > 0 ? " over " : "",
               outcome->bytes > 0 ? format_size(outcome->bytes).text : "",
               format_nanoseconds(outcome->step_ns[RUN_COLD]).text,
               format_nanoseconds(outcome->step_ns[RUN_WARM]).text);

    /* The padding keeps the columns of all workloads in line. */
    static const char *const headings[] = {"EVENT        ", "RUN", "EXPECTED      ", "THIS THREAD", "DAEMON"};
    CLEANUP(table_done) Table table = {.indent = 2};
    for (size_t i = 0; i < ELEMENTS(headings); i++)
        table_column(&table, headings[i], ALIGN_LEFT);
    for (const Check *check = outcome->checks; check < outcome->checks + outcome->check_count; check++) {
        table_text(&table, check->event);
        table_text(&table, RUN_NAMES[check->run]);
        if (outcome->skipped)
            table_text(&table, "-");
        else
            table_cell(&table, "%s to %s", format_number(check->expected.low).text,
                       format_number(check->expected.high).text);
        add_judgement(report, &table, &check->own);
        if (report->daemon->status)
            add_judgement(report, &table, &check->daemon);
        else
            table_text(&table, NULL);
    }
    return table_print(&table, stdout, error);
}

int selftest_print_attribution(SelftestReport *report, Error *error) {
    static const char *const headings[] = {"EVENT        ", "EXPECTED      ", "CHARGED TO IT"};
    CLEANUP(table_done) Table table = {.indent = 2};
    for (size_t i = 0; i < ELEMENTS(headings); i++)
        table_column(&table, headings[i], ALIGN_LEFT);
    for (size_t i = 0; i < ATTRIBUTED_WORKLOADS; i++) {
        const AttributedEvent *each = &report->attribution->events[i];
        table_text(&table, each->event);
        table_cell(&table, "%s to %s", format_number(each->expected.low).text, format_number(each->expected.high).text);
        add_judgement(report, &table, &each->charged);
    }
    return table_print(&table, stdout, error);
}

/* NAN also for a daemon that had not yet made a sweep. */
static double sweep_us(const SelftestReport *report) {
    const json_t *sweep = json_object_get(json_object_get(report->daemon->status, "cost"), "sweep_us");
    return json_number_value(sweep) > 0 ? json_number_value(sweep) : NAN;
}

int selftest_print_costs(SelftestReport *report, Error *error) {
    const Costs *costs = report->costs;
    char mark[FOOTNOTE_MARK_SIZE];
    if (footnote_mark(report->arena, &report->footnotes, costs->no_sweep, mark) < 0)
        return error_no_memory(error);
    if (costs->no_sweep)
        printf("  A sweep could not be timed%s.\n", mark);
    else
        printf("  A sweep of one counter (%s) on each of %zu CPUs takes %s us.\n", costs->swept_event,
               costs->swept_cpus, format_number(costs->sweep_us).text);
    printf("  A context switch through a pipe takes %s ns.\n", format_count(costs->switch_ns).text);
    if (!isnan(costs->attribution_ns))
        printf("  The daemon's attribution is %s ns of that, by its own measure.\n",
               format_count(costs->attribution_ns).text);
    return 0;
}

void selftest_print_end(const SelftestReport *report) {
    footnotes_print(&report->footnotes);
    putchar('\n');
    if (report->timed_event)
        printf("One counter read (%s, on its own CPU) takes %s ns.\n", report->timed_event,
               format_count((double)report->read_ns).text);
    if (!isnan(sweep_us(report)))
        printf("The daemon reads all of its counters in %s us.\n", format_number(sweep_us(report)).text);

    size_t counts[VERDICT_KINDS] = {0};
    CheckVerdict verdict = selftest_verdict(report, counts);
    printf("%zu passed, %zu failed, %zu unavailable.\n", counts[VERDICT_PASS], counts[VERDICT_FAIL],
           counts[VERDICT_UNAVAILABLE]);
    if (verdict == VERDICT_FAIL)
        puts("Do not trust a failed event here. 'pmctl explain EVENT' shows its encoding.");
    if (verdict == VERDICT_UNAVAILABLE && counts[VERDICT_UNAVAILABLE] > 0)
        puts("Nothing could be checked. 'pmctl doctor' says why.");
}

static json_t *judgement_json(const Judgement *judgement) {
    return json_pack("{s:s, s:o, s:o, s:o}", "verdict", verdict_name(judgement->verdict), "count",
                     json_number(judgement->count), "coverage", json_number(judgement->coverage), "reason",
                     json_text(judgement->reason));
}

static json_t *check_json(const Check *check) {
    return json_pack("{s:o, s:o, s:o, s:o}", "expected_low", json_number(check->expected.low), "expected_high",
                     json_number(check->expected.high), "thread", judgement_json(&check->own), "daemon",
                     judgement_json(&check->daemon));
}

static json_t *outcome_json(const CheckOutcome *outcome) {
    CLEANUP(json_decref) json_t *events = json_array();
    for (const Check *checks = outcome->checks; checks < outcome->checks + outcome->check_count; checks += RUN_KINDS)
        if (json_array_append_new(events,
                                  json_pack("{s:s, s:s, s:o, s:o}", "event", checks->event, "verdict",
                                            verdict_name(event_verdict(checks)), "cold", check_json(&checks[RUN_COLD]),
                                            "warm", check_json(&checks[RUN_WARM]))) < 0)
            return NULL;
    size_t counts[VERDICT_KINDS] = {0};
    return json_pack("{s:s, s:s, s:s, s:o, s:I, s:I, s:o, s:o, s:O}", "name", outcome->workload->name, "summary",
                     outcome->workload->summary, "verdict", verdict_name(outcome_verdict(outcome, counts)), "skipped",
                     json_text(outcome->skipped), "steps", (json_int_t)outcome->steps, "bytes",
                     (json_int_t)outcome->bytes, "cold_step_ns", json_number(outcome->step_ns[RUN_COLD]),
                     "warm_step_ns", json_number(outcome->step_ns[RUN_WARM]), "events", events);
}

static json_t *attribution_json(const AttributionCheck *check) {
    if (!check)
        return json_null();
    CLEANUP(json_decref) json_t *events = json_array();
    for (const AttributedEvent *each = check->events; each < check->events + ATTRIBUTED_WORKLOADS; each++)
        if (json_array_append_new(events, json_pack("{s:s, s:o, s:o, s:o}", "event", each->event, "expected_low",
                                                    json_number(each->expected.low), "expected_high",
                                                    json_number(each->expected.high), "charged",
                                                    judgement_json(&each->charged))) < 0)
            return NULL;
    return TAKE(events);
}

static json_t *costs_json(const Costs *costs) {
    if (!costs)
        return json_null();
    return json_pack("{s:o, s:s?, s:I, s:o, s:o, s:o}", "sweep_us", json_number(costs->sweep_us), "sweep_event",
                     costs->swept_event, "sweep_cpus", (json_int_t)costs->swept_cpus, "sweep_reason",
                     json_text(costs->no_sweep), "switch_ns", json_number(costs->switch_ns), "attribution_ns",
                     json_number(costs->attribution_ns));
}

static json_t *system_json(const SelftestReport *report) {
    const Machine *machine = &report->host->machine;
    const struct utsname system = kernel();
    return json_pack("{s:s, s:o, s:o, s:I, s:b, s:b, s:s?, s:o, s:s?}", "version", PMUD_VERSION, "kernel",
                     json_text(system.release), "architecture", json_text(system.machine), "cpus",
                     (json_int_t)cpu_list_count(&report->host->online), "guest", machine->model.guest, "pmu",
                     machine->has_core_pmu, "daemon_version", daemon_text(report, NULL, "version"),
                     "daemon_interval_us", json_number(daemon_interval_us(report)), "attribution_mode",
                     daemon_text(report, "attribution", "mode"));
}

json_t *selftest_json(const SelftestReport *report) {
    CLEANUP(json_decref) json_t *workloads = json_array();
    for (size_t i = 0; i < report->outcomes.count; i++)
        if (json_array_append_new(workloads, outcome_json(&report->outcomes.items[i])) < 0)
            return NULL;
    size_t counts[VERDICT_KINDS] = {0};
    return json_pack("{s:s, s:i, s:o, s:o, s:b, s:s?, s:o, s:o, s:O, s:o, s:o, s:o}", "verdict",
                     verdict_name(selftest_verdict(report, counts)), "cpu", report->cpu, "cpu_model",
                     json_text(report->host->machine.model.id), "l3_bytes",
                     report->l3_bytes > 0 ? json_integer((json_int_t)report->l3_bytes) : json_null(), "daemon",
                     report->daemon->status != NULL, "read_event", report->timed_event, "read_ns",
                     json_number(report->timed_event ? (double)report->read_ns : NAN), "daemon_sweep_us",
                     json_number(sweep_us(report)), "workloads", workloads, "attribution",
                     attribution_json(report->attribution), "costs", costs_json(report->costs), "system",
                     system_json(report));
}
