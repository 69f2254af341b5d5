#include "daemon/reload.h"

#include <systemd/sd-daemon.h>

#include "daemon/opener/opener.h"

int setup_resolve_with_secrets(Setup *setup, Guard **ret_guard, bool *ret_secret_denied, Error *error) {
    int r = setup_resolve(setup, opener_access(), error);
    if (r < 0)
        return r;
    r = guard_load(&setup->config.http, opener_access(), ret_guard, error);
    *ret_secret_denied = r == -EACCES;
    return r;
}

int setup_plan_through_opener(Setup *setup, const Privilege *privilege, Error *error) {
    int r = setup_plan(setup, opener_access(), privilege, error);
    const char *denial = r >= 0 ? setup_denial(setup) : NULL;
    return denial ? error_set(error, EACCES, "cannot count anything: %s", denial) : r;
}

static void begin(Reloader *reloader);

static void end(Reloader *reloader) {
    const ReloadContext *context = &reloader->context;
    guard_free(TAKE(reloader->guard));
    if (reloader->result < 0 || reloader->is_stopping)
        setup_free(TAKE(reloader->setup));
    reloader->is_running = false;
    if (reloader->is_stopping)
        return;
    if (reloader->result == -ETIMEDOUT)
        error_prepend(&reloader->error, "the process pmud-opener does not answer, and may be stopped");
    sd_notify(false, "READY=1");
    context->on_end(TAKE(reloader->setup), &reloader->error, context->userdata);
    if (reloader->is_wanted_again)
        begin(reloader);
}

static int change_over(Reloader *reloader) {
    const ReloadContext *context = &reloader->context;
    uint64_t budget = 0;
    int r = descriptors_budget(reloader->setup, context->shares, &budget, &reloader->error);
    if (r >= 0)
        r = http_server_stage(context->http, TAKE(reloader->guard), &reloader->error);
    if (r >= 0)
        r = sampler_switch(context->sampler, reloader->setup, budget, &reloader->error);
    http_server_settle(context->http, r >= 0);
    return r;
}

static void plan(void *userdata) {
    Reloader *reloader = userdata;
    reloader->result = setup_plan_through_opener(reloader->setup, reloader->context.privilege, &reloader->error);
}

static void on_planned(void *userdata) {
    Reloader *reloader = userdata;
    if (!reloader->is_stopping) {
        if (reloader->result >= 0)
            reloader->result = change_over(reloader);
        sampler_reclaim_pinned(reloader->context.sampler);
    }
    end(reloader);
}

static void load(void *userdata) {
    Reloader *reloader = userdata;
    bool secret_denied = false;
    int r = setup_load(reloader->context.options, opener_access(), &reloader->setup, &reloader->error);
    if (r >= 0)
        r = setup_resolve_with_secrets(reloader->setup, &reloader->guard, &secret_denied, &reloader->error);
    if (secret_denied)
        error_prepend(&reloader->error, "a secret at a new path needs a restart, unless the daemon's user can read it");
    reloader->result = r;
}

static void on_loaded(void *userdata) {
    Reloader *reloader = userdata;
    if (reloader->result < 0 || reloader->is_stopping) {
        end(reloader);
        return;
    }
    sampler_yield_pinned(reloader->context.sampler);
    reloader->job = (Job){plan, on_planned, reloader, NULL};
    worker_submit(reloader->context.worker, &reloader->job);
}

static void begin(Reloader *reloader) {
    reloader->begun++;
    reloader->is_running = true;
    reloader->is_wanted_again = false;
    sd_notify(false, "RELOADING=1");
    reloader->job = (Job){load, on_loaded, reloader, NULL};
    worker_submit(reloader->context.worker, &reloader->job);
}

uint64_t reloader_request(Reloader *reloader) {
    uint64_t number = reloader->begun + 1;
    if (reloader->is_running)
        reloader->is_wanted_again = true;
    else
        begin(reloader);
    return number;
}

void reloader_stop(Reloader *reloader) {
    reloader->is_stopping = true;
}
