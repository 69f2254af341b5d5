#pragma once

/* What `stat -- CMD` found, with or without --task, and its printing. */

#include "clients/pmctl/cli/command.h"
#include "clients/pmctl/text/output.h"
#include "clients/pmctl/text/pending-file.h"
#include "common/base/string-list.h"
#include "common/events/formula.h"

typedef struct RunEvent {
    const char *name;
    const char *unit; /* NULL or "" for a plain count. */
    double count;     /* Scaled. NAN when it was not counted; `note` then says why. */
    double raw;
    uint64_t enabled_ns, running_ns;
    const char *note; /* Or NULL. */
} RunEvent;

typedef struct RunMetric {
    const char *name;
    const char *unit; /* Or NULL. */
    double value;     /* NAN for no value. */
    bool estimated;
} RunMetric;

/* `inputs` has one event for each input of the formula. Returns false, and leaves `metric` alone, if a count is missing
 * or only a part. */
bool run_metric_evaluate(RunMetric *metric, const Formula *formula, const RunEvent *inputs, uint64_t elapsed_ns);

typedef struct RunCounts {
    char **program;
    const char *scope; /* Whose work was counted, such as "the whole machine". */
    uint64_t elapsed_ns;
    int exit_status;
    LIST(RunEvent) events;
    LIST(RunMetric) metrics;
    StringList notes;
} RunCounts;

/* Where and how the counts go. Text goes to stderr, to keep the command's own output clean; CSV and JSON to stdout. */
typedef struct RunOutput {
    OutputFormat format;
    FILE *stream;
    PendingFile file; /* Open with --output. */
} RunOutput;

/* Reads the format and --output. Call it before the command runs, so that a bad path does not waste the run. */
int run_output_open(RunOutput *output, const Invocation *call, Error *error);
void run_output_close(RunOutput *output);

static inline void run_output_close_cleanup(RunOutput *output) {
    run_output_close(output);
}

int run_counts_print(const RunCounts *counts, RunOutput *output, Error *error);
