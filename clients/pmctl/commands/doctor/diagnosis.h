#pragma once

/* What `doctor` finds. Its checks only look: they change nothing, and pin no counter. */

#include <jansson.h>

#include "clients/pmctl/host/host.h"

typedef enum Severity {
    SEVERITY_OK,
    SEVERITY_NOTE,    /* Worth knowing, but counting works. */
    SEVERITY_PROBLEM, /* Something is not counted because of it. */
} Severity;

typedef struct Finding {
    const char *check;
    Severity severity;
    const char *text;
    const char *fix; /* NULL when there is nothing to fix. */
} Finding;

typedef struct Diagnosis {
    Host host;
    const char *socket;
    json_t *status;     /* The daemon's, borrowed; or NULL. */
    int socket_failure; /* Negative errno, when there is no status. */
    Error socket_error;
    LIST(Finding) findings;
    bool out_of_memory;
} Diagnosis;

void diagnosis_add(Diagnosis *diagnosis, const char *check, Severity severity, const char *format, ...)
    PRINTF_LIKE(4, 5);
/* Gives the last finding its fix. */
void diagnosis_fix(Diagnosis *diagnosis, const char *format, ...) PRINTF_LIKE(2, 3);

/* The paranoid level, capabilities, seccomp and containers. Returns whether perf_event_open() is safe to call. */
bool diagnose_permission(Diagnosis *diagnosis);
/* In pmud's image: the host's folders, and BPF. */
void diagnose_container(Diagnosis *diagnosis);
/* The PMU, the event tables, the NMI watchdog and rival users. */
void diagnose_counters(Diagnosis *diagnosis, bool may_open);
/* The counters that the daemon leaves to perf, guests, and modules that are not loaded. */
void diagnose_sharing(Diagnosis *diagnosis, bool may_open);
/* The descriptor limit, the socket and the daemon's state. */
void diagnose_daemon(Diagnosis *diagnosis);
