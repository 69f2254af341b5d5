#pragma once

/* What selftest found, and its printing. Text is printed as it comes, which shows the progress. */

#include "clients/pmctl/commands/selftest/attribution-check.h"
#include "clients/pmctl/commands/selftest/costs.h"
#include "common/base/string-list.h"

/* One event over one run. */
typedef struct Check {
    const char *event;
    Run run;
    Range expected;
    Judgement own, daemon;
} Check;

typedef struct CheckOutcome {
    const Workload *workload;
    const char *skipped; /* Why it did not run, or NULL. */
    size_t bytes;
    uint64_t steps;
    double step_ns[RUN_KINDS];
    Check checks[2 * RUN_KINDS];
    size_t check_count;
} CheckOutcome;

typedef struct SelftestReport {
    Arena *arena;
    const Host *host;
    int cpu;
    uint64_t l3_bytes; /* 0 when unknown. */
    const DaemonWitness *daemon;
    LIST(CheckOutcome) outcomes;
    const char *timed_event; /* NULL when no counter could be opened. */
    uint64_t read_ns;
    const AttributionCheck *attribution; /* This and the next are NULL unless they were chosen. */
    const Costs *costs;
    StringList footnotes;
} SelftestReport;

/* Counts the events of all workloads by their verdict, and returns the one that prevails. */
CheckVerdict selftest_verdict(const SelftestReport *report, size_t counts[static VERDICT_KINDS]);

void selftest_print_start(const SelftestReport *report);
void selftest_print_step(const char *name, const char *summary, size_t number, size_t total);
int selftest_print_outcome(SelftestReport *report, const CheckOutcome *outcome, Error *error);
int selftest_print_attribution(SelftestReport *report, Error *error);
int selftest_print_costs(SelftestReport *report, Error *error);
void selftest_print_end(const SelftestReport *report);

json_t *selftest_json(const SelftestReport *report);
