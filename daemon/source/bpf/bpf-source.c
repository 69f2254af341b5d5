/* The source is in one of these states:
 *
 * - Unused: the setup has another mode. Nothing is hooked, and it has no series.
 * - On: the program charges context switches, and each sweep drains it.
 * - Out: the program is not at the scheduler, as it costs too much, is still being hooked, or could not be. That time
 *   is an outage in the store. The news of cgroups still come.
 *
 * Hooking takes the opener, which a tick must not wait for. So a worker asks, and `hooks` follows with a delay. */

#include "daemon/source/bpf/bpf-source.h"

#include "common/base/text.h"
#include "common/linux/os.h"
#include "daemon/source/bpf/governor.h"
#include "daemon/source/bpf/reader.h"
#include "daemon/source/bpf/switch-count.h"

/* The share of one CPU for walks of the cgroups. They only make up for news that were lost. */
#define WALKS_OVERHEAD 0.0005
/* A process's target costs memory while it is alive, and an allocation to revive. */
#define PROCESS_LINGER_NS (5 * NS_PER_SECOND)

typedef struct BpfSource {
    Source source;
    const Setup *setup; /* NULL while it is unused. */
    HeldSeries series;
    const Setup *prepared_setup;
    HeldSeries prepared_series;
    BpfReader reader;
    CgroupWatcher *watcher;

    Gap outage; /* GAP_NONE while it is on. */
    uint64_t outage_noted_ns;
    unsigned hooks;
    Job job;
    bool is_hooking;
    unsigned asked_hooks; /* These two are the worker's meanwhile. */
    int hook_result;

    Governor governor;
    BpfWork work; /* As it was at `judged_ns`. */
    uint64_t judged_ns;
    uint64_t switches; /* The same from /proc/stat, or 0. */
    Buffer proc_stat;
} BpfSource;

static void note_outage(BpfSource *own, uint64_t now_ns) {
    const SourceContext *context = own->source.context;
    /* The sampler notes a pause itself. */
    if (own->outage != GAP_NONE && context->has_history && !context->status->paused && now_ns > own->outage_noted_ns)
        store_note_outage(context->store, (Span){own->outage_noted_ns, now_ns}, own->outage);
    own->outage_noted_ns = MAX(own->outage_noted_ns, now_ns);
}

static void set_outage(BpfSource *own, Gap outage) {
    note_outage(own, os_now_ns());
    own->outage = outage;
    own->reader.is_hooked = outage == GAP_NONE;
}

static unsigned wanted_hooks(const BpfSource *own) {
    if (!own->setup)
        return 0;
    return own->governor.detail == DETAIL_NONE ? BPF_HOOK_CGROUPS : BPF_HOOK_ALL;
}

static void aim_watcher(const BpfSource *own) {
    if (own->watcher)
        cgroup_watcher_aim(own->watcher, own->setup ? own->setup->cgroup_root.path : NULL, &CGROUP_GLOBS_FOR_ALL,
                           UINT64_MAX);
}

static void start_judging(BpfSource *own) {
    own->work = reader_work(&own->reader);
    own->judged_ns = os_now_ns();
    own->switches = 0;
}

static void follow_hooks(BpfSource *own) {
    if (own->is_hooking)
        return;
    if (own->hooks != wanted_hooks(own)) {
        own->is_hooking = true;
        own->asked_hooks = wanted_hooks(own);
        worker_submit(own->source.context->closer, &own->job);
    } else if (own->hooks & BPF_HOOK_SWITCHES && own->outage != GAP_NONE) {
        reader_start_afresh(&own->reader);
        set_outage(own, GAP_NONE);
        start_judging(own);
    }
}

static void ask_opener(void *userdata) {
    BpfSource *own = userdata;
    own->hook_result = own->source.context->waiting_access->hook_bpf(own->asked_hooks);
}

static void on_hooked(void *userdata) {
    BpfSource *own = userdata;
    own->is_hooking = false;
    own->source.context->status->attribution.error = own->hook_result;
    /* It is tried again in a second. */
    if (own->hook_result < 0) {
        if (own->setup && own->governor.detail != DETAIL_NONE)
            set_outage(own, GAP_FAILED);
        return;
    }
    bool hears_news_now = own->asked_hooks & ~own->hooks & BPF_HOOK_CGROUPS;
    own->hooks = own->asked_hooks;
    if (hears_news_now)
        aim_watcher(own);
    follow_hooks(own);
}

static void follow_detail(BpfSource *own) {
    reader_tell_processes_apart(&own->reader, own->governor.detail == DETAIL_PROCESSES);
    if (own->governor.detail == DETAIL_NONE && own->outage != GAP_OVERHEAD) {
        set_outage(own, GAP_OVERHEAD);
        start_judging(own);
    }
    follow_hooks(own);
}

static uint64_t online_cpus(const Store *store) {
    uint64_t count = 0;
    for (size_t lane = 0; lane < store->cpus.count; lane++)
        if (store->cpus.items[lane].online)
            count++;
    return count;
}

static void judge(BpfSource *own, const BpfWork *work) {
    uint64_t now_ns = os_now_ns();
    Detail before = own->governor.detail;
    governor_observe(&own->governor, work, online_cpus(own->source.context->store), now_ns - own->judged_ns, now_ns);
    own->judged_ns = now_ns;
    if (own->governor.detail == before)
        return;
    if (own->governor.detail < before)
        own->source.context->status->attribution.back_offs++;
    if (own->outage == GAP_NONE)
        reader_drain(&own->reader, &(Sweep){.now_ns = now_ns});
    follow_detail(own);
}

static void judge_work(BpfSource *own) {
    const BpfWork now = reader_work(&own->reader), then = own->work;
    own->work = now;
    judge(own, &(BpfWork){now.switches - then.switches, now.process_changes - then.process_changes,
                          now.cgroup_changes - then.cgroup_changes, now.charges - then.charges,
                          now.charges_ns - then.charges_ns});
}

static void judge_switches(BpfSource *own) {
    uint64_t then = own->switches;
    if (switch_count_read(&own->proc_stat, &own->switches) < 0)
        own->switches = 0;
    if (then > 0 && own->switches >= then)
        judge(own, &(BpfWork){.switches = own->switches - then});
    else
        own->judged_ns = os_now_ns();
}

static void on_listing(const CgroupListing *listing, void *userdata) {
    BpfSource *own = userdata;
    const SourceContext *context = own->source.context;
    CgroupCharges *cgroups = &own->reader.cgroups;
    if (!own->setup || !own->setup->cgroup_root.path)
        return;
    uint64_t now_ns = os_now_ns();
    context->status->cgroups.error =
        cgroup_tree_take_listing(&cgroups->tree, own->setup->cgroup_root.path, listing, now_ns);
    cgroup_charges_follow_tree(cgroups);
}

static void on_closing(void *userdata, size_t lane, const int *fds, size_t count, Gap reason) {
    BpfSource *own = userdata;
    if (own->setup)
        reader_release(&own->reader, lane, fds, count, reason);
}

static int prepare(Source *source, const Setup *setup) {
    BpfSource *own = (BpfSource *)source;
    SourceContext *context = source->context;
    own->prepared_setup = NULL;
    if (setup->attribution.mode != ATTRIBUTION_BPF || setup->attribution.taps.count == 0)
        return 0;
    own->prepared_setup = setup;
    int r = held_series_take(&own->prepared_series, context->store, &setup->per_cgroup, &setup->machine);
    LIST_EACH(group, setup->exported.groups)
        if (r >= 0)
            r = store_add_group(context->store, group->name);
    if (r >= 0 && !own->reader.bpf)
        r = os_bpf_new(setup->attribution.fds, &own->reader.bpf);
    if (r >= 0 && !own->watcher)
        r = cgroup_watcher_new(context->loop, on_listing, own, &own->watcher);
    return MIN(r, 0);
}

static bool sees_same_cgroups(const Setup *a, const Setup *b) {
    return a && b && a->cgroup_root.path && b->cgroup_root.path && text_equal(a->cgroup_root.path, b->cgroup_root.path);
}

static void leave_setup(BpfSource *own, const Setup *next) {
    BpfReader *reader = &own->reader;
    cgroup_charges_hand_on(&reader->cgroups, (Span){0}, false);
    process_charges_hand_on(&reader->processes, (Span){0});
    process_charges_done(&reader->processes);
    if (sees_same_cgroups(own->setup, next))
        cgroup_charges_close_accounts(&reader->cgroups);
    else
        cgroup_charges_done(&reader->cgroups);
    if (next) {
        reader_forget_taps(reader);
        return;
    }
    own->source.context->lane_reader = (LaneReader){0};
    reader_release_all(reader);
    process_charges_retire(&reader->processes, UINT64_MAX, os_now_ns());
    set_outage(own, GAP_ABSENT);
    own->source.context->status->cgroups = (CgroupStatus){0};
}

static void settle(Source *source, bool commits) {
    BpfSource *own = (BpfSource *)source;
    if (commits && own->setup)
        leave_setup(own, own->prepared_setup);
    held_series_done(commits ? &own->series : &own->prepared_series);
    if (!commits)
        return;
    if (!own->setup)
        own->outage_noted_ns = os_now_ns();
    own->setup = own->reader.cgroups.setup = own->prepared_setup;
    own->series = own->prepared_series;
    own->prepared_series = (HeldSeries){0};
    if (own->hooks & BPF_HOOK_CGROUPS)
        aim_watcher(own);
    if (!own->setup) {
        follow_hooks(own);
        return;
    }
    source->context->lane_reader = (LaneReader){reader_interrupt, reader_take_values, &own->reader};
    const AttributionConfig *config = &own->setup->config.attribution;
    source->context->store->top_processes = config->processes;
    governor_configure(&own->governor, config->processes > 0 ? DETAIL_PROCESSES : DETAIL_CGROUPS, config->max_overhead);
    follow_detail(own);
    reader_fill_slots(&own->reader);
}

static void start(Source *source) {
    const BpfSource *own = (BpfSource *)source;
    if (!own->setup)
        return;
    cgroup_watcher_wait(own->watcher);
}

static int fit(Source *source) {
    BpfSource *own = (BpfSource *)source;
    return own->reader.bpf ? reader_fit(&own->reader) : 0;
}

static void open_counters(Source *source, Opening *opening) {
    BpfSource *own = (BpfSource *)source;
    if (!own->setup)
        return;
    own->reader.is_paused = false;
    if (!reader_fill_slots(&own->reader))
        opening->sweep.left_closed = true;
    if (own->governor.charge_ns == 0)
        own->governor.charge_ns = (double)reader_flush_cost_ns(&own->reader);
}

static void read_counters(Source *source, Sweep *sweep) {
    BpfSource *own = (BpfSource *)source;
    if (!own->setup)
        return;
    note_outage(own, sweep->now_ns);
    own->outage_noted_ns += sweep->suspended_ns;
    own->reader.is_paused = source->context->status->paused;
    if (own->outage == GAP_NONE && own->governor.detail < own->governor.wanted)
        own->reader.processes.was_blind = true;
    reader_drain(&own->reader, sweep);
    if (sweep->ends_row && own->outage == GAP_NONE)
        judge_work(own);
}

/* The machine's source has said which counters it closed. */
static void close_counters(UNUSED Source *source, UNUSED Gap reason, UNUSED bool only_pinned) {
}

static void each_second(Source *source) {
    BpfSource *own = (BpfSource *)source;
    const SourceContext *context = source->context;
    follow_hooks(own);
    if (!own->setup)
        return;
    if (own->governor.detail == DETAIL_NONE) {
        judge_switches(own);
    } else if (own->outage == GAP_NONE && context->status->interval_ns > NS_PER_SECOND) {
        reader_relieve(&own->reader);
        judge_work(own);
    }
    uint64_t linger_rows = PROCESS_LINGER_NS / context->status->interval_ns + 2;
    uint64_t rows = context->store->timeline.spans[TIER_SAMPLES].next;
    if (rows > linger_rows)
        process_charges_retire(&own->reader.processes, rows - linger_rows, context->store->timeline.end_ns);
    cgroup_charges_each_second(&own->reader.cgroups);
    if (own->hooks & BPF_HOOK_CGROUPS)
        cgroup_watcher_poll(own->watcher, WALKS_OVERHEAD);
    context->status->background_overhead += cgroup_watcher_overhead(own->watcher);
}

static void describe(const Source *source, Status *status) {
    const BpfSource *own = (const BpfSource *)source;
    const Governor *governor = &own->governor;
    AttributionStatus *described = &status->attribution;
    if (!own->setup) {
        *described = (AttributionStatus){
            .spent_ns = governor->spent_ns, .overflow_ns = described->overflow_ns, .back_offs = described->back_offs};
        return;
    }
    described->detail = own->outage == GAP_NONE ? governor->detail : DETAIL_NONE;
    described->has_backed_off = governor->detail < governor->wanted;
    described->overhead = governor->overhead;
    described->switch_ns = governor_switch_ns(governor);
    described->spent_ns = governor->spent_ns;
    status->cgroups.counted = own->reader.cgroups.exported;
    status->cgroups.left_out = own->reader.cgroups.left_out;
}

static void free_source(Source *source) {
    BpfSource *own = (BpfSource *)source;
    if (own->setup)
        leave_setup(own, NULL);
    own->setup = NULL;
    cgroup_watcher_free(TAKE(own->watcher));
    worker_drain(source->context->closer);
    source->context->on_closing = (ClosingListener){0};
    held_series_done(&own->series);
    os_bpf_free(own->reader.bpf);
    free(own->reader.cpus);
    buffer_done(&own->proc_stat);
    free(own);
}

int bpf_source_new(SourceContext *context, const Source *machine, Source **ret) {
    static const SourceType type = {.prepare = prepare,
                                    .settle = settle,
                                    .start = start,
                                    .fit = fit,
                                    .open = open_counters,
                                    .read = read_counters,
                                    .close = close_counters,
                                    .each_second = each_second,
                                    .describe = describe,
                                    .free = free_source};
    BpfSource *own = malloc(sizeof(*own));
    if (!own)
        return -ENOMEM;
    *own = (BpfSource){.source = {&type, context},
                       .reader = {.context = context,
                                  .machine = machine,
                                  .cgroups = {.context = context, .series = &own->series},
                                  .processes = {.store = context->store, .series = &own->series}},
                       .outage = GAP_ABSENT,
                       .job = {ask_opener, on_hooked, own, NULL}};
    context->on_closing = (ClosingListener){on_closing, own};
    *ret = &own->source;
    return 0;
}
