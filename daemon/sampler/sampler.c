#include "daemon/sampler/sampler.h"

#include "common/linux/os.h"
#include "daemon/count/sampler-history.h"

/* Opening thousands of groups is spread out, so that ticks and clients get their turns. */
#define OPENING_NS (20 * NS_PER_MS)
#define BETWEEN_OPENINGS_NS (2 * NS_PER_MS)

/* Reads that clients ask for may take a twentieth of the time, after a first tenth of a second. */
#define EXTRA_READ_PRICE 20
#define EXTRA_READ_CREDIT_NS (2 * NS_PER_SECOND)

DEFINE_CLEANUP(Sampler *, sampler_free);

Sweep sampler_sweep_at(Sampler *sampler, uint64_t now_ns) {
    return (Sweep){.access = sampler->access,
                   .sites = &sampler->sites,
                   .timeline = &sampler->timeline,
                   .retention = &sampler->retention,
                   .ledger = &sampler->ledger,
                   .now_ns = now_ns,
                   .interval_ns = sampler->pacer.interval_ns,
                   .paused = sampler->paused};
}

void sampler_read(Sampler *sampler, uint64_t now_ns, bool ends_row) {
    Sweep sweep = sampler_sweep_at(sampler, now_ns);
    sweep.ends_row = ends_row;
    meter_sweep(sampler->machine, &sweep);
    CGROUPS_EACH(cgroup, &sampler->cgroups)
        if (!cgroup_is_gone(cgroup))
            meter_sweep(cgroup->meter, &sweep);
    sampler->saw_hotplug |= sweep.saw_hotplug;
    sampler->has_closed_counters |= sweep.left_closed;
    sampler->row_paused_ns += sampler->paused ? now_ns - sampler->pause_counted_ns : 0;
    sampler->read_ns = sampler->pause_counted_ns = now_ns;
    if (ends_row) {
        history_commit(sampler, now_ns);
        const Span *last_whole = timeline_span(&sampler->timeline, TIER_SAMPLES,
                                               sampler->timeline.spans[TIER_SAMPLES].next - 1 - sweep.pending_rows);
        sampler->whole_ns = last_whole ? MAX(last_whole->end_ns, sampler->whole_ns) : sampler->whole_ns;
    }
    sampler->sweeps++;
    sampler->sweeps_ns += os_now_ns() - now_ns;
}

void sampler_freshen(Sampler *sampler, uint64_t max_age_ns) {
    uint64_t now_ns = os_now_ns();
    if (sampler->read_ns == 0 || now_ns - sampler->read_ns > max_age_ns)
        sampler_read(sampler, now_ns, false);
}

void sampler_read_for_client(Sampler *sampler) {
    uint64_t now_ns = os_now_ns(), before_ns = sampler->sweeps_ns;
    if (sampler->extra_reads_paid_ns > now_ns + EXTRA_READ_CREDIT_NS)
        return;
    sampler_read(sampler, now_ns, false);
    /* Capped, or a stop in the middle of one read would bar clients for twenty times as long. */
    uint64_t price_ns = MIN(EXTRA_READ_PRICE * (sampler->sweeps_ns - before_ns), EXTRA_READ_CREDIT_NS);
    sampler->extra_reads_paid_ns = MAX(sampler->extra_reads_paid_ns, now_ns) + price_ns;
}

void sampler_close(Sampler *sampler, Gap reason, bool only_pinned) {
    Sweep sweep = sampler_sweep_at(sampler, os_now_ns());
    meter_close(sampler->machine, reason, only_pinned, &sweep);
    CGROUPS_EACH(cgroup, &sampler->cgroups)
        meter_close(cgroup->meter, reason, only_pinned, &sweep);
    sampler->has_closed_counters = true;
}

static void open_counters(Sampler *sampler, uint64_t time_limit_ns) {
    Sweep sweep = sampler_sweep_at(sampler, os_now_ns());
    sweep.open_until_ns = sweep.now_ns + time_limit_ns;
    meter_open(sampler->machine, &sweep);
    CGROUPS_EACH(cgroup, &sampler->cgroups)
        if (!cgroup_is_gone(cgroup))
            meter_open(cgroup->meter, &sweep);
    sampler->has_closed_counters = sweep.left_closed;
    sampler->is_opening = sweep.left_closed && sweep.out_of_time;
}

void sampler_carry_on(Sampler *sampler) {
    sampler->is_opening = false;
    if (sampler->has_closed_counters && !sampler->paused)
        open_counters(sampler, OPENING_NS);

    uint64_t due_ns = sampler->tick_due_ns;
    /* With a short interval the chores ride on a tick, and cost no wake-up of their own. */
    if (sampler->pacer.interval_ns > NS_PER_SECOND)
        due_ns = MIN(due_ns, sampler->chores_due_ns);
    if (sampler->is_opening)
        due_ns = MIN(due_ns, os_now_ns() + BETWEEN_OPENINGS_NS);
    for (const PauseLease *lease = sampler->leases; lease; lease = lease->next)
        due_ns = MIN(due_ns, lease->until_ns);
    ticker_schedule(sampler->ticker, due_ns);
}

/* What fails here is tried again a second later, and the counters go on meanwhile. */
static void follow_sites(Sampler *sampler) {
    Error unused;
    /* An uncore domain may have moved, though the online list is as it was. */
    sampler->sites.settled &= !sampler->saw_hotplug;
    sampler->saw_hotplug = false;
    const CpuList before = sampler->sites.online;
    sites_refresh(&sampler->sites, sampler->setup, &unused);
    if (sampler->needs_fit || sampler->fitted_changes != sampler->sites.changes)
        history_fit(sampler);
    /* Only a read finds the counters that hotplug has killed, and the next tick can be a minute away. */
    if (sampler->pacer.interval_ns > NS_PER_SECOND && memcmp(&before, &sampler->sites.online, sizeof(before)) != 0)
        sampler_read(sampler, os_now_ns(), false);
}

static void follow_cgroups(Sampler *sampler, uint64_t now_ns) {
    Sweep sweep = sampler_sweep_at(sampler, now_ns);
    if (cgroups_scan(&sampler->cgroups, sampler->setup, &sweep)) {
        sampler->generation++;
        sampler->has_closed_counters = true;
    }
}

static void start_new_second(const Meter *meter) {
    for (size_t i = 0; i < meter->layout->groups.count; i++) {
        GroupTimes *recent = meter->groups[i].bank.recent;
        if (recent[0].enabled_ns > 0 || meter->layout->for_cgroups)
            recent[1] = recent[0];
        recent[0] = (GroupTimes){0};
    }
}

static void do_chores(Sampler *sampler, uint64_t now_ns) {
    sampler->chores_due_ns = now_ns + NS_PER_SECOND;
    follow_sites(sampler);
    follow_cgroups(sampler, now_ns);
    start_new_second(sampler->machine);
    CGROUPS_EACH(cgroup, &sampler->cgroups)
        start_new_second(cgroup->meter);
}

/* Half an interval keeps a late tick from leaving a sliver of a row. A share of the sweep's own length is left to the
 * servers and the watchdog, however short the interval. */
static uint64_t next_tick(const Sampler *sampler, uint64_t start_ns, uint64_t sweep_ns) {
    uint64_t interval_ns = sampler->pacer.interval_ns;
    uint64_t earliest_ns = start_ns + MAX(interval_ns / 2, sweep_ns + MIN(sweep_ns / 4, NS_PER_SECOND));
    return timeline_next_step(&sampler->timeline, earliest_ns, interval_ns);
}

static void tick(Sampler *sampler, uint64_t now_ns) {
    uint64_t before_ns = sampler->sweeps_ns, interval_ns = sampler->pacer.interval_ns;
    sampler_read(sampler, now_ns, true);
    uint64_t sweep_ns = sampler->sweeps_ns - before_ns, was_due_ns = sampler->tick_due_ns;
    if (!sampler->paused)
        pacer_observe(&sampler->pacer, sweep_ns, now_ns);
    sampler->tick_due_ns = next_tick(sampler, now_ns, sweep_ns);
    if (interval_ns == sampler->pacer.interval_ns)
        sampler->missed_ticks += (sampler->tick_due_ns - was_due_ns - 1) / interval_ns;
}

static void wake(void *userdata) {
    Sampler *sampler = userdata;
    uint64_t now_ns = os_now_ns(), interval_ns = sampler->pacer.interval_ns;
    bool ticks = now_ns >= sampler->tick_due_ns;
    bool has_chores = now_ns + (interval_ns <= NS_PER_SECOND ? interval_ns / 2 : 0) >= sampler->chores_due_ns;
    /* First, so that the row in which a CPU came back is known to lack its work. */
    if (sampler->sites.any_offline)
        follow_sites(sampler);
    if (ticks)
        tick(sampler, now_ns);
    sampler_end_expired_pauses(sampler, now_ns);
    if (has_chores)
        do_chores(sampler, now_ns);
    else if (sampler->saw_hotplug)
        follow_sites(sampler);
    sampler_carry_on(sampler);

    if (ticks && sampler->hooks.on_tick)
        sampler->hooks.on_tick(sampler->hooks.userdata);
    if (has_chores && sampler->hooks.on_second)
        sampler->hooks.on_second(sampler->hooks.userdata);
}

int sampler_new(sd_event *loop, const Setup *setup, const Access *access, uint64_t descriptor_budget, Sampler **ret,
                Error *error) {
    CLEANUP(sampler_free) Sampler *sampler = malloc(sizeof(*sampler));
    if (!sampler)
        return error_no_memory(error);
    *sampler = (Sampler){.setup = setup, .access = access, .ledger.descriptor_budget = descriptor_budget};
    pacer_configure(&sampler->pacer, &setup->config);
    int r = ticker_new(loop, wake, sampler, &sampler->ticker);
    if (r < 0)
        return error_set(error, r, "cannot make a timer: %m");
    r = sites_refresh(&sampler->sites, setup, error);
    if (r < 0 && r != -EAGAIN && r != -ENODEV)
        return r;

    uint64_t now_ns = os_now_ns();
    Sweep sweep = sampler_sweep_at(sampler, now_ns);
    timeline_init(&sampler->timeline, now_ns, os_wall_ns());
    if (history_fit(sampler) < 0 || meter_new(&setup->whole_machine, -1, NULL, &sweep, &sampler->machine) < 0)
        return error_set(error, ENOMEM, "out of memory; a lower history_memory needs less");

    /* History starts once all is open, so that it does not start with a gap. */
    sampler->timeline.end_ns = now_ns + NS_PER_HOUR;
    follow_cgroups(sampler, now_ns);
    open_counters(sampler, NS_PER_MINUTE);
    now_ns = os_now_ns();
    sampler->timeline.end_ns = sampler->started_ns = sampler->whole_ns = now_ns;
    sampler->tick_due_ns = next_tick(sampler, now_ns, 0);
    sampler->chores_due_ns = now_ns + NS_PER_SECOND;
    sampler_carry_on(sampler);
    *ret = TAKE(sampler);
    return 0;
}

void sampler_free(Sampler *sampler) {
    if (!sampler)
        return;
    Sweep sweep = sampler_sweep_at(sampler, 0);
    cgroups_done(&sampler->cgroups, &sweep);
    meter_free(sampler->machine, &sweep);
    timeline_done(&sampler->timeline);
    sites_done(&sampler->sites);
    ticker_free(sampler->ticker);
    free(sampler);
}

void sampler_yield_pinned(Sampler *sampler) {
    sampler_read(sampler, os_now_ns(), false);
    sampler_close(sampler, GAP_ABSENT, true);
}

static void replace_meter(Meter **meter, Meter *successor, bool succeeds, const Sweep *sweep) {
    if (succeeds)
        meter_take_over(successor, *meter, sweep);
    meter_free(succeeds ? *meter : successor, sweep);
    if (succeeds)
        *meter = successor;
}

int sampler_switch(Sampler *sampler, const Setup *setup, uint64_t descriptor_budget, Error *error) {
    Sweep sweep = sampler_sweep_at(sampler, os_now_ns());
    Meter *machine = NULL;
    sampler->generation++;
    int r = meter_new(&setup->whole_machine, -1, sampler->machine, &sweep, &machine);
    CGROUPS_EACH(cgroup, &sampler->cgroups)
        if (r >= 0)
            r = meter_new(&setup->per_cgroup, cgroup->fd, cgroup->meter, &sweep, &cgroup->successor);

    sampler_read(sampler, os_now_ns(), false);
    replace_meter(&sampler->machine, machine, r >= 0, &sweep);
    CGROUPS_EACH(cgroup, &sampler->cgroups)
        replace_meter(&cgroup->meter, TAKE(cgroup->successor), r >= 0, &sweep);
    if (r < 0)
        return error_no_memory(error);

    uint64_t old_interval_ns = sampler->pacer.interval_ns;
    sampler->setup = setup;
    sampler->ledger.descriptor_budget = descriptor_budget;
    sampler->sites.settled = false;
    sampler->needs_fit = true;
    pacer_configure(&sampler->pacer, &setup->config);
    follow_sites(sampler);
    follow_cgroups(sampler, os_now_ns());
    if (sampler->pacer.interval_ns != old_interval_ns)
        sampler->tick_due_ns = next_tick(sampler, os_now_ns(), 0);
    sampler_carry_on(sampler);
    sampler->read_ns = 0; /* The next scrape reads first, so that it has the new events. */
    return 0;
}
