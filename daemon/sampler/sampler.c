/* The sampler's start and end, and what it says of itself. */

#include "common/linux/os.h"
#include "daemon/sampler/sampler-private.h"
#include "daemon/source/bpf/bpf-source.h"
#include "daemon/source/perf/cgroup-source.h"
#include "daemon/source/perf/machine-source.h"

#define LONGEST_FIRST_OPENING_NS NS_PER_MINUTE

DEFINE_CLEANUP(Sampler *, sampler_free);

static void on_closed_counters(void *userdata) {
    Sampler *sampler = userdata;
    sampler->has_closed_counters = true;
    if (sampler->context.has_history)
        sampler_open_and_schedule(sampler);
}

/* The machine's comes first: only its counters can tell hotplug from idleness, and the last reads them too. */
static int add_sources(Sampler *sampler) {
    SourceContext *context = &sampler->context;
    Source **sources = sampler->sources;
    if (namer_new(sampler->store, context->closer, context->waiting_access, &context->namer) < 0 ||
        machine_source_new(context, &sources[sampler->source_count]) < 0)
        return -ENOMEM;
    sampler->source_count++;
    if (cgroup_source_new(context, &sources[sampler->source_count]) < 0)
        return -ENOMEM;
    sampler->source_count++;
    if (bpf_source_new(context, sources[0], &sources[sampler->source_count]) < 0)
        return -ENOMEM;
    sampler->source_count++;
    return 0;
}

/* History starts once all is open, so that it does not start with a gap. */
static void start_history(Sampler *sampler) {
    if (sampler->status.setup->cgroup_root.path)
        namer_look(sampler->context.namer);
    worker_drain(sampler->context.closer);
    SOURCES_EACH(source, sampler)
        if (source->type->start)
            source->type->start(source);
    uint64_t now_ns = os_now_ns();
    sampler_open(sampler, &(Opening){.sweep.now_ns = now_ns, .until_ns = now_ns + LONGEST_FIRST_OPENING_NS});

    now_ns = os_now_ns();
    store_start(sampler->store, now_ns);
    sampler->context.has_history = true;
    sampler->context.access = sampler->options.ticking_access;
    sampler->status.started_ns = sampler->status.whole_ns = now_ns;
    sampler->second_due_ns = now_ns + NS_PER_SECOND;
    sampler_schedule_first_tick(sampler);
    sampler_open_and_schedule(sampler);
}

/* A reading of it can be low, which would later pass for a suspend. */
static int64_t suspended_so_far(void) {
    int64_t first_ns = os_suspended_ns(), second_ns = os_suspended_ns();
    return MAX(first_ns, second_ns);
}

int sampler_new(const SamplerOptions *options, const Setup *setup, uint64_t descriptor_budget, Sampler **ret,
                Error *error) {
    CLEANUP(sampler_free) Sampler *sampler = malloc(sizeof(*sampler));
    if (!sampler)
        return error_no_memory(error);
    *sampler = (Sampler){.options = *options,
                         .store = options->store,
                         .context = {.loop = options->loop,
                                     .store = options->store,
                                     .status = &sampler->status,
                                     .access = options->access,
                                     .closer = options->worker,
                                     .waiting_access = options->access,
                                     .wake = on_closed_counters,
                                     .userdata = sampler},
                         .suspended_ns = suspended_so_far()};
    int r = ticker_new(options->loop, sampler_wake, sampler, &sampler->ticker);
    if (r < 0)
        return error_set(error, r, "cannot make a timer: %m");
    if (add_sources(sampler) < 0)
        return error_no_memory(error);
    r = hotplug_follow(&sampler->hotplug, sampler->store, setup, error);
    if (r < 0 && r != -EAGAIN && r != -ENODEV)
        return r;

    sampler_follow_wall_clock(sampler);
    r = sampler_switch(sampler, setup, descriptor_budget, error);
    if (r < 0)
        return r;
    start_history(sampler);
    *ret = TAKE(sampler);
    return 0;
}

void sampler_free(Sampler *sampler) {
    if (!sampler)
        return;
    ticker_free(sampler->ticker);
    while (sampler->source_count > 0) {
        Source *source = sampler->sources[--sampler->source_count];
        source->type->free(source);
    }
    worker_drain(sampler->context.closer);
    namer_free(sampler->context.namer);
    free(sampler->status.machine_groups);
    free(sampler->status.cgroup_groups);
    free(sampler);
}

Ticker *sampler_ticker(const Sampler *sampler) {
    return sampler->ticker;
}

const Status *sampler_status(const Sampler *sampler) {
    return &sampler->status;
}

const Status *sampler_describe(Sampler *sampler) {
    Status *status = &sampler->status;
    for (size_t i = 0; i < status->setup->per_cgroup.groups.count; i++)
        status->cgroup_groups[i] = (GroupStatus){0};
    status->usual_sweep_ns = pacer_usual_sweep_ns(&sampler->pacer);
    SOURCES_EACH(source, sampler)
        source->type->describe(source, status);
    return status;
}
