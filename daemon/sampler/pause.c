/* Pauses. Counters are closed, not disabled: some profilers look at who holds them. */

#include "common/linux/os.h"
#include "daemon/runtime/log.h"
#include "daemon/sampler/sampler-private.h"

static void note_last_end(Sampler *sampler) {
    sampler->status.paused_until_ns = 0;
    for (const PauseLease *lease = sampler->leases; lease; lease = lease->next)
        sampler->status.paused_until_ns = MAX(sampler->status.paused_until_ns, lease->until_ns);
}

void sampler_pause(Sampler *sampler, PauseLease *lease, uint64_t until_ns) {
    lease = lease ? lease : &sampler->unheld_lease;
    if (!lease->active) {
        *lease = (PauseLease){sampler->leases, 0, true};
        sampler->leases = lease;
    }
    lease->until_ns = MAX(lease->until_ns, until_ns);
    note_last_end(sampler);
    if (!sampler->status.paused) {
        sampler_read(sampler, false);
        sampler_close(sampler, GAP_PAUSED, false);
        /* A cgroup's last read lies anywhere in that sweep, and its count reaches up to there. */
        sampler->pause_noted_ns = os_now_ns();
        sampler->status.paused = true;
        log_message(LOG_NOTICE, "pause", "paused: the counters are free for others");
    }
    sampler_open_and_schedule(sampler);
}

void sampler_end_expired_pauses(Sampler *sampler, uint64_t now_ns) {
    for (PauseLease **link = &sampler->leases; *link;) {
        PauseLease *lease = *link;
        lease->active = lease->until_ns > now_ns;
        if (lease->active)
            link = &lease->next;
        else
            *link = lease->next;
    }
    note_last_end(sampler);
    if (!sampler->status.paused || sampler->leases)
        return;
    /* Marks the pause's last stretch, also for counters that a reload has made since. */
    sampler_read(sampler, false);
    sampler->status.paused = false;
    log_message(LOG_NOTICE, "pause", "resumed");
}

void sampler_release(Sampler *sampler, PauseLease *lease) {
    if (!lease->active)
        return;
    lease->until_ns = 0;
    sampler_end_expired_pauses(sampler, os_now_ns());
    sampler_open_and_schedule(sampler);
}

void sampler_release_all(Sampler *sampler) {
    while (sampler->leases)
        sampler_release(sampler, sampler->leases);
}
