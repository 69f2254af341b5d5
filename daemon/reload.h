#pragma once

/* A reload reads and plans on the worker, while the old setup goes on counting. Only the change-over is on the loop:
 *
 *     worker: read the files, resolve the names
 *     loop:   close our pinned groups, which would stand in the way of the trials
 *     worker: plan
 *     loop:   change over, or after any failure keep the old setup
 *
 * One runs at a time. All that are asked for meanwhile become one more, which reads the files anew.
 *
 * A replan goes the same way, but reads no file and leaves HTTP alone: it takes the files as the present setup read
 * them, so one that is half edited does no harm. */

#include "daemon/http/server.h"
#include "daemon/plan/descriptors.h"

/* All of it is borrowed. */
typedef struct ReloadContext {
    const Options *options;
    const Privilege *privilege; /* The opener's. */
    const DescriptorShares *shares;
    Worker *worker;
    Sampler *sampler;
    HttpServer *http;
    /* Takes the new setup, or NULL with an error. The sampler and the server have gone over to it. */
    void (*on_end)(Setup *setup, const Error *error, void *userdata);
    /* The same for a replan. `failure` is 0 or a negative errno. */
    void (*on_replanned)(Setup *setup, int failure, const Error *error, void *userdata);
    void *userdata;
} ReloadContext;

/* Set `context`, and leave the rest zero. It must then stay in its place. */
typedef struct Reloader {
    ReloadContext context;
    uint64_t begun;
    bool is_running;
    bool is_replan;
    bool is_wanted_again;
    bool is_stopping;

    /* The worker's, while its job runs. */
    Job job;
    const Setup *present;
    Setup *setup;
    Guard *guard;
    int result;
    Error error;
} Reloader;

/* Gives the number, from 1, of the reload that will serve the request. */
uint64_t reloader_request(Reloader *reloader);
/* Begins a replan with these amendments. Returns false, and does nothing, while another is running. */
bool reloader_replan(Reloader *reloader, const Amendments *amendments);
/* Has the worker look for the tracepoints that the setup lacks, and replans if one has come. None may be running. */
void reloader_look_for_tracepoints(Reloader *reloader);
/* The one under way then ends with its present job, changes nothing, and tells nobody. */
void reloader_stop(Reloader *reloader);

/* The steps that the start has too. */
int setup_resolve_with_secrets(Setup *setup, Guard **ret_guard, bool *ret_secret_denied, Error *error);
int setup_plan_through_opener(Setup *setup, const Privilege *privilege, Error *error);
