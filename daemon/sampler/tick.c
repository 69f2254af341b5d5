/* What the sampler does by the clock. */

#include "common/linux/os.h"
#include "daemon/sampler/sampler-private.h"
#include "daemon/store/charging.h"

/* Opening thousands of groups is spread out, so that ticks and clients get their turns. */
#define OPENING_NS (20 * NS_PER_MS)
#define BETWEEN_OPENINGS_NS (2 * NS_PER_MS)
#define AWAITING_OPENER_NS (10 * NS_PER_MS)

/* Reads that clients ask for may take a twentieth of the time, after a first tenth of a second. */
#define EXTRA_READ_PRICE 20
#define EXTRA_READ_CREDIT_NS (2 * NS_PER_SECOND)

#define SHORTEST_SUSPEND_NS ((int64_t)(10 * NS_PER_MS))

/* The length of a suspend since the last call, or 0. */
static uint64_t take_suspend(Sampler *sampler) {
    int64_t suspended_ns = os_suspended_ns(), more_ns = suspended_ns - sampler->suspended_ns;
    if (more_ns < SHORTEST_SUSPEND_NS)
        return 0;
    sampler->suspended_ns = suspended_ns;
    return (uint64_t)more_ns;
}

static void end_row(Sampler *sampler, const Sweep *sweep) {
    const Timeline *timeline = &sampler->store->timeline;
    store_commit(sampler->store, settling_ns(sampler->status.interval_ns));
    uint64_t last_whole = timeline->spans[TIER_SAMPLES].next - 1 - sweep->pending_rows;
    const Span *span = timeline_span(timeline, TIER_SAMPLES, last_whole);
    if (span)
        sampler->status.whole_ns = MAX(span->end_ns, sampler->status.whole_ns);
}

/* Where between two sweeps a suspend lay is not known. It is put last, as the timer fires right after one. */
void sampler_read(Sampler *sampler, bool ends_row) {
    Status *status = &sampler->status;
    uint64_t suspended_ns = take_suspend(sampler), now_ns = os_now_ns();
    uint64_t earliest_ns = MAX(status->read_ns, sampler->store->timeline.end_ns + 1);
    suspended_ns = MIN(suspended_ns, span_ns((Span){earliest_ns, now_ns}));
    bool row_has_begun = now_ns > sampler->store->timeline.end_ns;
    Sweep sweep = {.now_ns = now_ns - suspended_ns,
                   .suspended_ns = suspended_ns,
                   .ends_row = (ends_row && row_has_begun) || suspended_ns > 0};

    if (sweep.ends_row)
        store_end_row(sampler->store, sweep.now_ns);
    if (status->paused)
        store_note_outage(sampler->store, (Span){sampler->pause_noted_ns, sweep.now_ns}, GAP_PAUSED);
    SOURCES_EACH(source, sampler)
        source->type->read(source, &sweep);
    if (sweep.ends_row)
        end_row(sampler, &sweep);
    if (suspended_ns > 0)
        store_note_suspend(sampler->store, now_ns);

    sampler->saw_hotplug |= sweep.saw_hotplug;
    sampler->has_closed_counters |= sweep.left_closed;
    sampler->has_unread_counters = false;
    status->read_ns = sampler->pause_noted_ns = now_ns;
    status->sweeps++;
    status->sweeps_ns += os_now_ns() - now_ns;
}

void sampler_end_row(Sampler *sampler) {
    sampler_read(sampler, true);
}

void sampler_freshen(Sampler *sampler, uint64_t max_age_ns) {
    if (sampler->has_unread_counters || os_now_ns() - sampler->status.read_ns > max_age_ns)
        sampler_read(sampler, false);
}

bool sampler_read_for_client(Sampler *sampler) {
    uint64_t now_ns = os_now_ns(), before_ns = sampler->status.sweeps_ns;
    if (sampler->extra_reads_paid_ns > now_ns + EXTRA_READ_CREDIT_NS)
        return false;
    sampler_read(sampler, false);
    /* Capped, or a stop in the middle of one read would bar clients for twenty times as long. */
    uint64_t price_ns = MIN(EXTRA_READ_PRICE * (sampler->status.sweeps_ns - before_ns), EXTRA_READ_CREDIT_NS);
    sampler->extra_reads_paid_ns = MAX(sampler->extra_reads_paid_ns, now_ns) + price_ns;
    return true;
}

void sampler_close(Sampler *sampler, Gap reason, bool only_pinned) {
    SOURCES_EACH(source, sampler)
        source->type->close(source, reason, only_pinned);
    sampler->has_closed_counters = true;
}

void sampler_open(Sampler *sampler, Opening *opening) {
    SOURCES_EACH(source, sampler)
        source->type->open(source, opening);
    sampler->has_closed_counters = opening->sweep.left_closed;
}

void sampler_open_and_schedule(Sampler *sampler) {
    uint64_t due_ns = sampler->tick_due_ns;
    if (sampler->has_closed_counters && !sampler->status.paused) {
        uint64_t now_ns = os_now_ns();
        Opening opening = {.sweep.now_ns = now_ns, .until_ns = now_ns + OPENING_NS};
        sampler_open(sampler, &opening);
        if (opening.sweep.left_closed && opening.must_yield)
            due_ns = MIN(due_ns, os_now_ns() + (opening.awaits_opener ? AWAITING_OPENER_NS : BETWEEN_OPENINGS_NS));
    }
    /* With a short interval, each second's work rides on a tick and costs no wake-up of its own. */
    if (sampler->status.interval_ns > NS_PER_SECOND)
        due_ns = MIN(due_ns, sampler->second_due_ns);
    for (const PauseLease *lease = sampler->leases; lease; lease = lease->next)
        due_ns = MIN(due_ns, lease->until_ns);
    ticker_schedule(sampler->ticker, due_ns);
}

/* Half an interval keeps a late tick from leaving a sliver of a row. A share of the sweep's own length is left to the
 * servers and the watchdog, however short the interval. */
static uint64_t next_tick(const Sampler *sampler, uint64_t start_ns, uint64_t sweep_ns) {
    uint64_t interval_ns = sampler->status.interval_ns;
    uint64_t earliest_ns = start_ns + MAX(interval_ns / 2, sweep_ns + MIN(sweep_ns / 4, NS_PER_SECOND));
    return timeline_next_step(&sampler->store->timeline, earliest_ns, interval_ns);
}

void sampler_schedule_first_tick(Sampler *sampler) {
    sampler->tick_due_ns = next_tick(sampler, os_now_ns(), 0);
    sampler->has_new_rhythm = false;
}

void sampler_follow_wall_clock(Sampler *sampler) {
    uint64_t before_ns = os_now_ns(), wall_ns = os_wall_ns();
    bool was_held_up = os_now_ns() - before_ns > NS_PER_MS;
    if (was_held_up && sampler->context.has_history)
        return;
    if (store_follow_wall_clock(sampler->store, (int64_t)(wall_ns - before_ns)))
        sampler->has_new_rhythm = true;
}

static void tick(Sampler *sampler) {
    Status *status = &sampler->status;
    uint64_t before_ns = status->sweeps_ns, was_due_ns = sampler->tick_due_ns;
    sampler_follow_wall_clock(sampler);
    sampler_read(sampler, true);
    uint64_t sweep_ns = status->sweeps_ns - before_ns;
    if (!status->paused)
        pacer_observe(&sampler->pacer, sweep_ns, status->background_overhead, status->read_ns);

    bool keeps_rhythm = status->interval_ns == sampler->pacer.interval_ns && !sampler->has_new_rhythm;
    sampler->has_new_rhythm = false;
    status->interval_ns = sampler->pacer.interval_ns;
    sampler->tick_due_ns = next_tick(sampler, status->read_ns, sweep_ns);
    if (keeps_rhythm)
        status->missed_ticks +=
            (sampler->tick_due_ns - MAX(was_due_ns, sampler->store->resumed_ns) - 1) / status->interval_ns;
}

static void start_second(Sampler *sampler, uint64_t now_ns) {
    sampler->second_due_ns = now_ns + NS_PER_SECOND;
    sampler_follow_hotplug(sampler);
    store_expire(sampler->store, now_ns);
    namer_each_second(sampler->context.namer);
    sampler->status.background_overhead = 0;
    SOURCES_EACH(source, sampler)
        source->type->each_second(source);
}

void sampler_wake(void *userdata) {
    Sampler *sampler = userdata;
    uint64_t now_ns = os_now_ns(), interval_ns = sampler->status.interval_ns;
    uint64_t leeway_ns = interval_ns <= NS_PER_SECOND ? interval_ns / 2 : 0;
    bool ticks = now_ns >= sampler->tick_due_ns, starts_second = now_ns + leeway_ns >= sampler->second_due_ns;
    /* First, so that the row in which a CPU came back is known to lack its work. */
    if (sampler->hotplug.any_offline)
        sampler_follow_hotplug(sampler);
    if (ticks)
        tick(sampler);
    sampler_end_expired_pauses(sampler, now_ns);
    if (starts_second)
        start_second(sampler, now_ns);
    else if (sampler->saw_hotplug)
        sampler_follow_hotplug(sampler);
    sampler_open_and_schedule(sampler);

    const SamplerOptions *options = &sampler->options;
    if (ticks && options->on_tick)
        options->on_tick(options->userdata);
    if (starts_second && options->on_second)
        options->on_second(options->userdata);
}
