#include "daemon/reload.h"

#include <assert.h>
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
    if (reloader->is_replan) {
        context->on_replanned(TAKE(reloader->setup), MIN(reloader->result, 0), &reloader->error, context->userdata);
    } else {
        sd_notify(false, "READY=1");
        context->on_end(TAKE(reloader->setup), &reloader->error, context->userdata);
    }
    if (reloader->is_wanted_again)
        begin(reloader);
}

static int change_over(Reloader *reloader) {
    const ReloadContext *context = &reloader->context;
    uint64_t budget = 0;
    int r = descriptors_budget(reloader->setup, context->shares, &budget, &reloader->error);
    if (r >= 0 && !reloader->is_replan)
        r = http_server_stage(context->http, TAKE(reloader->guard), &reloader->error);
    if (r >= 0)
        r = sampler_switch(context->sampler, reloader->setup, budget, &reloader->error);
    if (!reloader->is_replan)
        http_server_settle(context->http, r >= 0);
    return r;
}

/* New additions of which nothing can be counted are not worth a change. */
static int refuse_useless_additions(Setup *setup, const Setup *present, Error *error) {
    AdditionReport report = {0};
    for (size_t i = 0; i < setup->amendments.addition_count; i++) {
        const char *text = setup->amendments.additions[i].text;
        if (!additions_find(&present->amendments, text) &&
            addition_report(text, &setup->catalog, &setup->whole_machine, &setup->arena, &report) < 0)
            return error_no_memory(error);
    }
    if (report.counted.count == 0 && report.problems.count > 0)
        return error_set(error, ENODATA, "cannot count %s", report.problems.items[0]);
    return 0;
}

static void plan(void *userdata) {
    Reloader *reloader = userdata;
    reloader->result = setup_plan_through_opener(reloader->setup, reloader->context.privilege, &reloader->error);
    if (reloader->result >= 0)
        reloader->result = refuse_useless_additions(reloader->setup, reloader->present, &reloader->error);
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
    if (r >= 0) {
        /* Additions stay. False counters get another try. */
        reloader->setup->amendments = reloader->present->amendments;
        reloader->setup->amendments.false_counter_count = 0;
        r = setup_resolve_with_secrets(reloader->setup, &reloader->guard, &secret_denied, &reloader->error);
    }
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

static void start_running(Reloader *reloader, bool is_replan) {
    assert(!reloader->is_running);
    reloader->is_running = true;
    reloader->is_replan = is_replan;
    reloader->present = sampler_status(reloader->context.sampler)->setup;
}

static void begin(Reloader *reloader) {
    start_running(reloader, false);
    reloader->begun++;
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

static void resolve(void *userdata) {
    Reloader *reloader = userdata;
    if (reloader->result >= 0)
        reloader->result = setup_resolve(reloader->setup, opener_access(), &reloader->error);
}

bool reloader_replan(Reloader *reloader, const Amendments *amendments) {
    if (reloader->is_running)
        return false;
    start_running(reloader, true);
    reloader->result = setup_share_files(reloader->present, &reloader->setup, &reloader->error);
    if (reloader->result >= 0)
        reloader->setup->amendments = *amendments;
    reloader->job = (Job){resolve, on_loaded, reloader, NULL};
    worker_submit(reloader->context.worker, &reloader->job);
    return true;
}

static void look_for_tracepoints(void *userdata) {
    Reloader *reloader = userdata;
    reloader->result = setup_lacking_tracepoint_has_come(reloader->present, opener_access());
}

static void on_looked(void *userdata) {
    Reloader *reloader = userdata;
    reloader->is_running = false;
    if (reloader->is_stopping)
        return;
    if (reloader->is_wanted_again)
        begin(reloader);
    else if (reloader->result > 0)
        reloader_replan(reloader, &reloader->present->amendments);
}

void reloader_look_for_tracepoints(Reloader *reloader) {
    start_running(reloader, true);
    reloader->job = (Job){look_for_tracepoints, on_looked, reloader, NULL};
    worker_submit(reloader->context.worker, &reloader->job);
}

void reloader_stop(Reloader *reloader) {
    reloader->is_stopping = true;
}
