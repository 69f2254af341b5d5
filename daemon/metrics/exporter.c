#include "daemon/metrics/exporter.h"

#include "common/linux/os.h"
#include "daemon/count/sampler-history.h"

#define MAX_AGE_NS (100 * NS_PER_MS)

static void drop_template(Exporter *exporter) {
    template_done(&exporter->template);
    buffer_done(&exporter->body);
    free(TAKE(exporter->derived.groups));
    exporter->has_template = false;
}

static int build_template(Exporter *exporter) {
    const Sampler *sampler = exporter->sampler;
    const Setup *setup = sampler->setup;
    Template *template = &exporter->template;
    drop_template(exporter);
    exporter->derived.groups =
        calloc(setup->whole_machine.groups.count + setup->per_cgroup.groups.count + 1, sizeof(GroupFlags));
    if (!exporter->derived.groups)
        return -ENOMEM;
    families_of_counts(template, sampler);
    families_of_cgroups(template, sampler);
    if (setup->config.export.node_exporter)
        families_of_node_exporter(template, sampler);
    families_of_descriptions(template, sampler, &exporter->derived);
    families_of_daemon(template, sampler, exporter->info, &exporter->derived);
    exporter->generation = sampler->generation;
    exporter->has_template = true;
    return 0;
}

static void derive_flags(const Sampler *sampler, const Layout *layout, GroupFlags *flags) {
    LIST_EACH(group, layout->groups) {
        Health health = health_of_group(sampler, group);
        flags[group->index] =
            (GroupFlags){.is_up = health.state == STATE_COUNTING || health.state == STATE_MULTIPLEXED};
        flags[group->index].is_in[health.state] = true;
    }
}

static void derive(Exporter *exporter) {
    const Sampler *sampler = exporter->sampler;
    const Layout *machine = &sampler->setup->whole_machine;
    Derived *derived = &exporter->derived;
    derive_flags(sampler, machine, derived->groups);
    derive_flags(sampler, &sampler->setup->per_cgroup, derived->groups + machine->groups.count);
    LIST_EACH(series, machine->series)
        bursts_refresh_peak(&meter_track(sampler->machine, series)->bursts, sampler->read_ns);
    derived->usage =
        run_info_usage(exporter->info, sampler->ledger.descriptors + sampler->cgroups.counted, sampler->read_ns);
    derived->reload_succeeded = !exporter->info->reload_failed;
    derived->history_bytes = history_bytes(sampler);
    for (Tier tier = 0; tier < TIER_COUNT; tier++)
        derived->history_reach_ns[tier] = history_reach_ns(sampler, tier);
}

/* A body that was slow to make lasts as long again. Else it would be stale at birth, and each waiting scrape would
 * cost a sweep of its own while ticks and the watchdog wait. Capped, as we may have been stopped meanwhile. */
static uint64_t fresh_until(uint64_t read_ns, uint64_t start_ns, uint64_t end_ns) {
    return MAX(read_ns + MAX_AGE_NS, end_ns + MIN(end_ns - start_ns, NS_PER_SECOND));
}

int exporter_refresh(Exporter *exporter) {
    Sampler *sampler = exporter->sampler;
    uint64_t start_ns = os_now_ns();
    bool fits = exporter->has_template && exporter->generation == sampler->generation;
    if (fits && exporter->has_body && start_ns <= exporter->fresh_until_ns &&
        exporter->derived.reload_succeeded != exporter->info->reload_failed)
        return 0;

    sampler_freshen(sampler, MAX_AGE_NS);
    int r = fits ? 0 : build_template(exporter);
    if (r >= 0) {
        derive(exporter);
        r = template_render(&exporter->template, &exporter->body);
    }
    exporter->has_body = r >= 0;
    exporter->fresh_until_ns = fresh_until(sampler->read_ns, start_ns, os_now_ns());
    exporter->serial++;
    if (r < 0)
        drop_template(exporter);
    else
        cgroups_note_scrape(&sampler->cgroups);
    return r;
}

void exporter_done(Exporter *exporter) {
    drop_template(exporter);
}
