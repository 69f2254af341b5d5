#pragma once

/* What each HTTP request is answered with. */

#include <libdeflate.h>
#include <microhttpd.h>

#include "daemon/http/guard.h"
#include "daemon/metrics/exporter.h"

/* Set `exporter`, and leave the rest zero. It must then stay in its place, and outlive the connections. */
typedef struct Pages {
    Exporter *exporter;
    struct libdeflate_compressor *compressor;
    uint64_t serial;
    struct MHD_Response *metrics[2]; /* Plain, and gzip. */
    uint64_t body_bytes;             /* Of all bodies that are still being sent or kept. */
} Pages;

/* What one connection has done so far. */
typedef struct Visitor {
    bool has_shown_secret;
    bool has_scraped;
} Visitor;

enum MHD_Result pages_answer(Pages *pages, const Guard *guard, struct MHD_Connection *connection, const char *method,
                             const char *path, Visitor *visitor);
enum MHD_Result pages_refuse_headers(struct MHD_Connection *connection);
void pages_done(Pages *pages);
