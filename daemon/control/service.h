#pragma once

/* The methods of the control socket. It knows nothing of descriptors: bytes go in, and bytes come out. */

#include "daemon/control/stream.h"
#include "daemon/runtime/run-info.h"

enum {
    SERVICE_MAX_REQUEST_BYTES = 64 * 1024
};

typedef struct Service {
    Sampler *sampler;
    RunInfo *info;
    /* Gives the settings that keep their old value until a restart, in an array that NULL ends. */
    int (*reload)(void *userdata, const char *restart_needed[3], Error *error);
    void *userdata;
} Service;

/* One client. Zero is a valid start, and it must then stay in its place. */
typedef struct Session {
    Buffer input;
    Buffer output;
    bool may_control;
    bool is_over; /* Close it once the output has gone. */
    Stream *stream;
    bool stream_waits;
    PauseLease lease;
} Session;

/* Whether session_work() would do anything. */
bool session_has_work(const Session *session);
/* Answers one call, or makes one piece of a long answer. */
void session_work(Session *session, const Service *service);
/* Ends the session with an error of io.pmud. */
void session_refuse(Session *session, const char *name, const char *message);
void session_done(Session *session, const Service *service);
