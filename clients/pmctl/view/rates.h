#pragma once

/* Prints frames as they come, for stat and history: as lines like vmstat's, as CSV or as JSON. */

#include "clients/pmctl/model/ranking.h"
#include "clients/pmctl/text/output.h"
#include "clients/pmctl/text/timestamp.h"

typedef struct RatePrinter {
    const FrameQuery *query;
    OutputFormat format;
    int ranked;        /* The series to rank rows by, or -1. Cgroups are always ranked. */
    bool one_document; /* JSON is one array, not an object on each line. */
    ClockStyle clock;  /* Of the times in text. Milliseconds are added where the query's step needs them. */

    /* What printing keeps track of. It starts as zero. */
    int64_t last_end_us;
    uint64_t frames;
    size_t lines_since_heading;
    bool saw_estimate;
    bool saw_name; /* Any row but (other). */
} RatePrinter;

void rates_begin(const RatePrinter *printer);
/* A FrameHandler, for a RatePrinter. */
int rates_print(const Frame *frame, void *userdata, Error *error);
void rates_end(const RatePrinter *printer);

/* These are in rates-text.c. The first drops the last series, so that lines do not wrap on a terminal. */
void rates_fit_terminal(FrameQuery *query, int ranked);
void rates_print_lines(RatePrinter *printer, const Frame *frame, const RowList *rows);
