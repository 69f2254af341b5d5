#pragma once

/* What a report is about: its range, the series of each part, and the findings. */

#include "clients/pmctl/model/findings.h"
#include "clients/pmctl/view/request.h"

typedef struct Subject {
    Arena *arena;       /* Borrowed. */
    Request *request;   /* Borrowed. Its query has the range. */
    const char *events; /* --events, or NULL. */
    Rollup by;          /* --by */
    /* Without a range or a step. `places` are CPUs or groups of them, and `uncore` is what they lack. */
    FrameQuery machine, places, uncore, services, pods, processes, bursts;
    Findings findings;
} Subject;

/* Fills the queries and the findings, from the first four. */
int subject_load(Subject *subject, Error *error);
/* Why there are no rows for this rollup. NULL when nothing stands against them. */
const char *subject_why_no_rows(const Subject *subject, const FrameQuery *query);

/* The machine and its series, which the page and --json share. NULL when memory runs out. */
json_t *subject_json(const Subject *subject);
/* As in `why --json`, with its `sentences` and its `length` in words. NULL when memory runs out. */
json_t *told_finding_json(const Finding *finding, Arena *arena);

static inline void subject_done_cleanup(Subject *subject) {
    findings_done(&subject->findings);
}
