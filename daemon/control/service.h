#pragma once

/* The methods of the control socket. It knows nothing of descriptors: bytes go in, and bytes come out. */

#include "daemon/control/stream.h"
#include "daemon/incidents/incidents.h"
#include "daemon/runtime/run-info.h"
#include "daemon/sampler/sampler.h"

enum {
    SERVICE_MAX_REQUEST_BYTES = 64 * 1024
};

typedef struct Service {
    Sampler *sampler;     /* NULL when a history file is served. */
    json_t *saved_status; /* Of that file. */
    const Store *store;
    Archive *archive; /* NULL without history on disk. */
    Incidents *incidents;
    RunInfo *info;
    /* Asks for a reload, and gives what `info->reloads` will be when it has ended. */
    uint64_t (*reload)(void *userdata);
    /* Begins a replan, unless it returns false as another plan is being made. `info->replans` grows when it has ended.
     */
    bool (*replan)(void *userdata, const Amendments *amendments);
    void *userdata;
} Service;

/* For a file it is all zero, with no setup. */
const Status *service_status(const Service *service);

typedef struct Session Session;

/* One client. Zero is a valid start, and it must then stay in its place. */
struct Session {
    Buffer input;
    Buffer output;
    bool may_control;
    bool is_over; /* Close it once the output has gone. */
    PauseLease lease;

    /* A call that is not answered at once is one of these two. No later call is looked at meanwhile. */
    Stream *stream;
    bool (*finish)(Session *session, const Service *service, Call *call); /* False while it must wait. */
    json_t *parameters;                                                   /* Of the call to finish. */
    ArchiveRead *read;                                                    /* Owned. What Export waits for. */
    uint64_t awaited;           /* A time, or the number of a reload or replan. */
    uint64_t addition_until_ns; /* These two are for the answer to Add. */
    double coverage_before;
    bool is_waiting; /* Until the server clears it, after a tick, a reload or a read of the disk. */
};

static inline bool session_is_in_call(const Session *session) {
    return session->stream || session->finish;
}

/* Whether session_work() would do anything. */
bool session_has_work(const Session *session);
/* Answers one call, or makes one piece of a long answer. */
void session_work(Session *session, const Service *service);
/* Ends the session with an error of io.pmud. */
void session_refuse(Session *session, const char *name, const char *message);
void session_done(Session *session, const Service *service);
