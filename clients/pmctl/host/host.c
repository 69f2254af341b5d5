#include "clients/pmctl/host/host.h"

#include <linux/perf_event.h>

#include "common/base/text.h"
#include "common/events/placement.h"
#include "common/linux/topology.h"

static int describe_machine(Host *host, const char *id, Error *error) {
    CpuModel model;
    StringList pmus = {0};
    if (cpu_model_parse(id, &model, error) < 0)
        return -ERROR_USAGE;
    bool is_arm = text_after(model.id, "0x") != NULL;
    if (catalog_core_pmus(&host->catalog, host->arena, &model, &pmus) < 0 ||
        (is_arm && pmus.count == 0 && !LIST_APPEND(host->arena, pmus, "armv8_pmuv3")))
        return error_no_memory(error);
    return machine_describe(host->arena, &model, &pmus, &host->machine, error);
}

int host_load(const Invocation *call, Host *ret, Error *error) {
    Host host = {.arena = call->arena, .privilege = privilege_of_this_process()};
    const char *tables = option_text(call, "tables"), *model = option_text(call, "cpu-model");
    if (tables && access(tables, F_OK) < 0)
        return usage_error(error, "--tables: there is no directory '%s'", tables);

    int r = catalog_load(host.arena, &access_direct, tables ? tables : PMUD_DEFAULT_TABLES, &host.catalog, error);
    if (r < 0)
        return r;
    r = model ? describe_machine(&host, model, error) : machine_read(host.arena, &host.machine, error);
    if (r < 0)
        return r;
    r = online_cpus_read(&host.online, error);
    if (r < 0)
        return r;
    *ret = host;
    return 0;
}

Resolver host_resolver(const Host *host) {
    return (Resolver){host->arena, &host->machine, &host->catalog, &access_direct};
}

int host_resolve(const Host *host, const char *spelling, Event *ret, Error *error) {
    Resolver resolver = host_resolver(host);
    int r = event_resolve(&resolver, spelling, ret, error);
    return r == -EINVAL || r == -ERROR_UNKNOWN_EVENT ? -ERROR_USAGE : r;
}

const char *support_name(Support support) {
    static const char *const names[] = {"works", "untried", "denied", "unsupported"};
    return names[support];
}

int request_add(GroupRequest *request, const EventCode *code) {
    Encoding slots = top_down_leader(code);
    bool is_led = request->count > 0 && request->events[0].config[0] == slots.config[0];
    bool adds_leader = code->needs_slots && !is_led;
    if (request->count + 1 + adds_leader > GROUP_MAX_EVENTS)
        return -E2BIG;
    if (adds_leader) {
        memmove(request->events + 1, request->events, request->count++ * sizeof(slots));
        request->events[0] = slots;
    }
    request->events[request->count++] = code->encoding;
    return adds_leader;
}

int request_try(const GroupRequest *request) {
    int fds[GROUP_MAX_EVENTS];
    size_t failed;
    int r = counter_group_open(request, fds, &failed);
    if (r >= 0)
        counter_group_close(fds, request->count);
    return r;
}

/* A denial hides whether the event exists. Counting our own user mode takes less privilege, and can still tell. */
static int try_own_user_mode(GroupRequest *request) {
    request->target = TARGET_TASK;
    for (size_t i = 0; i < request->count; i++)
        request->events[i].exclusions |= EXCLUDE_KERNEL | EXCLUDE_HYPERVISOR;
    return request_try(request);
}

int host_try_code(const Host *host, const Event *event, size_t index, SupportTrial *ret) {
    const EventCode *code = &event->codes.items[index];
    /* Elsewhere, an event can lack a code for want of that machine's sysfs alone. */
    bool has_spelling = code->listed || (code->entry && code->entry->spelling);
    if (host->machine.is_elsewhere && (!code->missing || has_spelling)) {
        *ret = (SupportTrial){SUPPORT_UNTRIED, NULL};
        return 0;
    }
    if (code->missing) {
        *ret = (SupportTrial){code->denied ? SUPPORT_DENIED : SUPPORT_UNSUPPORTED, code->missing};
        return 0;
    }
    CpuList usable;
    if (pmu_usable_cpus(&host->machine, event->kind, code->pmu, &host->online, &usable) < 0) {
        *ret = (SupportTrial){SUPPORT_UNTRIED, "the CPUs of its PMU cannot be read"};
        return 0;
    }
    GroupRequest request = {.target = TARGET_CPU, .cpu = cpu_list_next(&usable, -1)};
    if (request.cpu < 0) {
        *ret = (SupportTrial){SUPPORT_UNTRIED, "all CPUs of its PMU are offline"};
        return 0;
    }
    request_add(&request, code);
    int r = request_try(&request);
    if (r >= 0) {
        *ret = (SupportTrial){SUPPORT_WORKS, NULL};
        return 0;
    }
    if (errno_is_denial(r) && event->kind == PMU_CORE &&
        (!host->machine.has_core_pmu || try_own_user_mode(&request) == -ENOENT))
        r = -ENOENT;

    Message why =
        describe_open_failure(&host->machine, &host->privilege, event->kind, code->encoding.exclusions != 0, r);
    *ret = (SupportTrial){errno_is_denial(r)    ? SUPPORT_DENIED
                          : errno_is_verdict(r) ? SUPPORT_UNSUPPORTED
                                                : SUPPORT_UNTRIED,
                          arena_strdup(host->arena, why.text)};
    return ret->reason ? 0 : -ENOMEM;
}

int host_try_event(const Host *host, const Event *event, SupportTrial *ret) {
    SupportTrial best = {SUPPORT_UNSUPPORTED, NULL};
    const char *gap = NULL;
    for (size_t i = 0; i < event->codes.count; i++) {
        SupportTrial trial;
        if (host_try_code(host, event, i, &trial) < 0)
            return -ENOMEM;
        if (i == 0 || trial.support < best.support)
            best = trial;
        if (trial.reason && !gap &&
            !(gap = arena_printf(host->arena, "not on %s: %s", event->codes.items[i].pmu, trial.reason)))
            return -ENOMEM;
    }
    *ret = (SupportTrial){best.support, best.support == SUPPORT_WORKS ? gap : best.reason};
    return 0;
}
