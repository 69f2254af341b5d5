#include "daemon/metrics/exporter.h"

#include "common/linux/os.h"

#define MAX_AGE_NS (100 * NS_PER_MS)

static void drop_template(Exporter *exporter) {
    template_done(&exporter->template);
    buffer_done(&exporter->body);
    free(TAKE(exporter->derived.groups));
    free(TAKE(exporter->derived.peaks));
    free(TAKE(exporter->derived.shows_totals));
    exporter->has_template = false;
}

static int build_template(Exporter *exporter, const MetricsView *view) {
    const Setup *setup = view->status->setup;
    Template *template = &exporter->template;
    Derived *derived = &exporter->derived;
    drop_template(exporter);
    derived->groups = calloc(setup->whole_machine.groups.count + setup->exported.groups.count + 1, sizeof(GroupFlags));
    derived->peaks = calloc(setup->whole_machine.events.count + 1, sizeof(PeakRate));
    derived->shows_totals = calloc(view->store->targets.capacity + 1, sizeof(bool));
    if (!derived->groups || !derived->peaks || !derived->shows_totals)
        return -ENOMEM;
    families_of_counts(template, view);
    families_of_cgroups(template, view);
    families_of_incidents(template, view);
    if (setup->config.export.node_exporter)
        families_of_node_exporter(template, view);
    families_of_descriptions(template, view);
    families_of_attribution(template, view);
    families_of_daemon(template, view);
    exporter->generation = view->store->generation;
    exporter->incident_counts = view->incidents->counts.count;
    exporter->has_template = true;
    return 0;
}

static void derive_flags(const Status *status, const Layout *layout, GroupFlags *flags) {
    LIST_EACH(group, layout->groups) {
        Health health = health_of_group(status, group);
        flags[group->index] = (GroupFlags){.is_up = health.state == STATE_COUNTING || health.state == STATE_MULTIPLEXED,
                                           .has_cpus = group->scope == SCOPE_CGROUP || health.counters.wanted > 0};
        flags[group->index].is_in[health.state] = true;
    }
}

static void derive_peaks(const MetricsView *view, PeakRate *peaks) {
    const WantedEvents *events = &view->status->setup->whole_machine.events;
    for (size_t i = 0; i < events->count; i++) {
        const Series *series = series_of_event(view->store, events->items[i]);
        double rate = series ? peaks_highest(&series->machine.peaks, view->status->read_ns) : -1;
        peaks[i] = (PeakRate){rate, rate >= 0};
    }
}

static void derive_shown_targets(Exporter *exporter, uint64_t now_ns) {
    uint64_t served_ns = MIN(scrapers_all_served_ns(&exporter->scrapers, now_ns), now_ns + 1);
    exporter->shown_until_ns = MAX(exporter->shown_until_ns, served_ns);
    TARGETS_EACH(target, &exporter->store->targets)
        if (target->is_exported)
            exporter->derived.shows_totals[target->number] = target->exported_ns < exporter->shown_until_ns;
}

static void derive(Exporter *exporter, const MetricsView *view) {
    const Status *status = view->status;
    const Layout *machine = &status->setup->whole_machine;
    Derived *derived = &exporter->derived;
    derive_flags(status, machine, derived->groups);
    derive_flags(status, &status->setup->exported, derived->groups + machine->groups.count);
    derive_peaks(view, derived->peaks);
    for (Detail detail = 0; detail < DETAIL_COUNT; detail++)
        derived->has_detail[detail] = detail == status_detail(status);
    derive_shown_targets(exporter, exporter->made_ns);
    derived->usage = run_info_usage(exporter->info, status->counter_descriptors + status_cgroup_descriptors(status),
                                    status->read_ns);
    derived->reload_succeeded = !exporter->info->reload_failed;
    derived->history_bytes = store_bytes(view->store);
    for (Tier tier = 0; tier < TIER_COUNT; tier++)
        derived->history_reach_ns[tier] = status_reach_ns(status, view->store, tier);
}

/* A body that was slow to make lasts as long again. Else it would be stale at birth, and each waiting scrape would
 * cost a sweep of its own while ticks and the watchdog wait. Capped, as we may have been stopped meanwhile. */
static uint64_t fresh_until(uint64_t read_ns, uint64_t start_ns, uint64_t end_ns) {
    return MAX(read_ns + MAX_AGE_NS, end_ns + MIN(end_ns - start_ns, NS_PER_SECOND));
}

static bool template_fits(const Exporter *exporter) {
    return exporter->has_template && exporter->generation == exporter->store->generation &&
           exporter->incident_counts == exporter->incidents->counts.count;
}

/* What an operator has just done must show at once. */
static bool is_fresh(const Exporter *exporter, uint64_t now_ns) {
    return template_fits(exporter) && exporter->has_body && now_ns <= exporter->fresh_until_ns &&
           exporter->was_paused == sampler_status(exporter->sampler)->paused &&
           exporter->derived.reload_succeeded == !exporter->info->reload_failed;
}

int exporter_refresh(Exporter *exporter) {
    uint64_t start_ns = os_now_ns();
    if (is_fresh(exporter, start_ns))
        return 0;

    sampler_freshen(exporter->sampler, MAX_AGE_NS);
    const MetricsView view = {exporter->store, sampler_describe(exporter->sampler), exporter->info, &exporter->derived,
                              exporter->incidents};
    exporter->made_ns = start_ns;
    exporter->was_paused = view.status->paused;
    int r = template_fits(exporter) ? 0 : build_template(exporter, &view);
    if (r >= 0) {
        derive(exporter, &view);
        r = template_render(&exporter->template, &exporter->body);
    }
    exporter->has_body = r >= 0;
    exporter->fresh_until_ns = fresh_until(view.status->read_ns, start_ns, os_now_ns());
    exporter->serial++;
    if (r < 0)
        drop_template(exporter);
    return r;
}

void exporter_note_scraper(Exporter *exporter, ScraperId id) {
    scrapers_note(&exporter->scrapers, id, exporter->made_ns, os_now_ns());
}

void exporter_done(Exporter *exporter) {
    drop_template(exporter);
}
