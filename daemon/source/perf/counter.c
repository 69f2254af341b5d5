/* One group on one site: opening it, reading it, and getting it back to work after each way that it can stop. */

#include "common/base/text.h"
#include "common/linux/os.h"
#include "daemon/source/perf/group.h"

#define REST_NS (500 * NS_PER_MS)
#define RETRY_AFTER_REST_NS (100 * NS_PER_MS)
#define UMC_LIFE_NS (6 * NS_PER_HOUR)

typedef struct Visit {
    Group *group;
    Counter *counter;
    Site *site;
    size_t index;
    size_t lane;
    size_t slots;
    const int *fds;
    const Sweep *sweep;
} Visit;

static inline Visit visit_of(Group *group, size_t index, const Sweep *sweep) {
    const PlannedGroup *plan = group->plan;
    return (Visit){group,
                   &group->bank.counters[index],
                   &sites_for(sweep->sites, plan->scope)->items[index],
                   index,
                   plan->scope == SCOPE_CGROUP ? 0 : index,
                   plan->slots.count,
                   &group->bank.fds[index * plan->slots.count],
                   sweep};
}

static inline bool is_for_cgroup(const Visit *visit) {
    return visit->group->plan->scope == SCOPE_CGROUP;
}

static inline void add_times(const Visit *visit, uint64_t enabled_ns, uint64_t running_ns) {
    GroupTimes *total = &visit->group->times[visit->index], *recent = &visit->group->bank.recent[0];
    total->enabled_ns += enabled_ns;
    total->running_ns += running_ns;
    recent->enabled_ns += enabled_ns;
    recent->running_ns += running_ns;
}

static void miss(const Visit *visit, Gap gap, uint64_t enabled_ns) {
    LIST_EACH(feed, visit->group->plan->feeds) {
        Track *track = visit->group->tracks[feed.series];
        track_miss(track, visit->lane, gap, enabled_ns);
        /* A level that is no longer read is no longer true. */
        if (gap != GAP_PENDING && visit->group->plan->gauges >> feed.slot & 1)
            track->lanes[visit->lane].counted = false;
    }
}

static void note_lost_work(const Visit *visit, uint64_t lost_ns) {
    LIST_EACH(feed, visit->group->plan->feeds)
        visit->group->tracks[feed.series]->gap_seconds += feed.share * (double)lost_ns / NS_PER_SECOND;
}

/* Accounts for wall time in which the kernel's own times stood still. */
static void miss_until(const Visit *visit, Gap gap, uint64_t now_ns) {
    Counter *counter = visit->counter;
    bool work_went_unseen = gap > GAP_OFFLINE && counter->read_ns > 0 && now_ns > counter->read_ns;
    uint64_t missed_ns = work_went_unseen ? now_ns - counter->read_ns : 0;
    /* A CPU that is offline, or not to be counted, takes nothing from a cgroup's sum. One that has just gone or come
     * back does, for a time that is not known. */
    if (is_for_cgroup(visit) && gap == GAP_OFFLINE && visit->site->online)
        miss(visit, GAP_FAILED, visit->sweep->interval_ns);
    else if (!is_for_cgroup(visit) || (visit->site->wanted && gap != GAP_OFFLINE))
        miss(visit, gap, is_for_cgroup(visit) && gap == GAP_PAUSED ? 0 : missed_ns);
    note_lost_work(visit, missed_ns);
    if (!is_for_cgroup(visit) && gap == GAP_STARVED)
        add_times(visit, missed_ns, 0);
    else if (!is_for_cgroup(visit))
        visit->group->times[visit->index].enabled_ns += missed_ns;
    counter->read_ns = MAX(counter->read_ns, now_ns);
}

static void abandon_carry(const Visit *visit, Gap gap) {
    Counter *counter = visit->counter;
    if (counter->committed_rows > 0)
        LIST_EACH(feed, visit->group->plan->feeds)
            track_abandon(visit->group->tracks[feed.series], visit->lane, counter->committed_rows, gap);
    counter->committed_ns = counter->scaler.carried_ns = 0;
    counter->committed_rows = 0;
}

void counter_close(Group *group, size_t site, Gap reason, const Sweep *sweep) {
    Visit visit = visit_of(group, site, sweep);
    if (visit.counter->phase == PHASE_CLOSED)
        return;
    abandon_carry(&visit, reason);
    counter_group_close(visit.fds, visit.slots);
    sweep->ledger->descriptors -= visit.slots;
    *visit.counter = (Counter){.read_ns = visit.counter->read_ns, .closed_for = (uint8_t)reason, .belongs = true};
}

static Gap closed_reason(const Visit *visit) {
    if (!visit->site->wanted)
        return GAP_ABSENT;
    if (!visit->site->online || visit->counter->error == -ENODEV)
        return GAP_OFFLINE;
    return visit->sweep->paused ? GAP_PAUSED : visit->counter->error ? GAP_FAILED : visit->counter->closed_for;
}

static int open_descriptors(const Visit *visit, int cgroup_fd) {
    Ledger *ledger = visit->sweep->ledger;
    if (ledger->descriptors + visit->slots > ledger->descriptor_budget)
        return -EMFILE;
    GroupRequest request;
    size_t failed;
    planned_group_request(visit->group->plan, visit->site->place.cpu, &request);
    request.target = is_for_cgroup(visit) ? TARGET_CGROUP : TARGET_CPU;
    request.cgroup_fd = cgroup_fd;
    int r = visit->sweep->access->open_group(&request, &visit->group->bank.fds[visit->index * visit->slots], &failed);
    if (r >= 0)
        ledger->descriptors += visit->slots;
    return r;
}

/* Starts from a first reading, not from zero: the group has run while its members were still being added. */
static void take_baseline(const Visit *visit) {
    GroupReading reading;
    if (counter_group_read(visit->fds[0], visit->slots, &reading) < 0)
        reading = (GroupReading){0};
    visit->counter->scaler = (Scaler){.enabled_ns = reading.enabled_ns, .running_ns = reading.running_ns};
    memcpy(&visit->group->bank.last_values[visit->index * visit->slots], reading.values,
           visit->slots * sizeof(reading.values[0]));
}

/* The counters of AMD's memory controllers stop at 2^48, which takes a day or more, and then read as no traffic.
 * Only newer kernels reset them in time. A new event starts from zero. */
static inline bool is_worn(const Visit *visit) {
    const Scaler *scaler = &visit->counter->scaler;
    return visit->group->plan->scope == SCOPE_UNCORE && scaler->enabled_ns > UMC_LIFE_NS && scaler->carried_ns == 0 &&
           text_after(visit->site->pmu, "amd_umc");
}

void counter_open(Group *group, size_t site, int cgroup_fd, Sweep *sweep) {
    Visit visit = visit_of(group, site, sweep);
    Counter *counter = visit.counter;
    if (is_worn(&visit) && !sweep->out_of_time) {
        counter_sweep(group, site, sweep);
        counter_close(group, site, GAP_ABSENT, sweep);
    }
    if (counter->phase != PHASE_CLOSED || !visit.site->wanted)
        return;
    if (!visit.site->online || sweep->now_ns < counter->due_ns || sweep->out_of_time) {
        sweep->left_closed = true;
        return;
    }

    int r = open_descriptors(&visit, cgroup_fd);
    uint64_t now_ns = os_now_ns();
    sweep->out_of_time = now_ns > sweep->open_until_ns;
    if (r < 0) {
        counter->error = r;
        counter->due_ns = now_ns + (r == -ENODEV ? 0 : errno_is_verdict(r) && r != -EBUSY ? 10 : 1) * NS_PER_SECOND / 2;
        sweep->left_closed = true;
        return;
    }

    /* The instant that a reload takes to swap two groups is not worth a mark in the history. */
    if (now_ns > MAX(counter->read_ns, sweep->timeline->end_ns) + sweep->interval_ns / 50)
        miss_until(&visit, closed_reason(&visit), now_ns);
    sweep->ledger->reopens += counter->closed_for == GAP_OFFLINE || counter->closed_for == GAP_FAILED;
    *counter = (Counter){.read_ns = now_ns, .epoch = visit.site->epoch, .phase = PHASE_COUNTING, .belongs = true};
    take_baseline(&visit);
}

static void feed_gauges_and_carries(const Visit *visit, const GroupReading *reading, const Step *step) {
    const Group *group = visit->group;
    const Stretch stretch = {step->covered_ns, step->running_ns, MIN(visit->counter->committed_ns, step->covered_ns),
                             visit->counter->committed_rows};
    LIST_EACH(at, group->plan->feeds) {
        double value = (double)(int64_t)reading->values[at.slot] * at.scale;
        if (group->plan->gauges >> at.slot & 1)
            track_set_gauge(group->tracks[at.series], visit->lane, value, step->covered_ns);
        else
            track_add(group->tracks[at.series], visit->sweep->timeline, visit->lane, value * step->factor, &stretch);
    }
}

static inline void feed(const Visit *visit, const GroupReading *reading, const Step *step) {
    Group *group = visit->group;
    const PlannedGroup *plan = group->plan;
    Counter *counter = visit->counter;
    uint64_t *raw = &group->raw[visit->index * visit->slots];
    for (size_t slot = 0, slots = visit->slots; slot < slots; slot++)
        raw[slot] += reading->values[slot];

    if (plan->gauges || counter->committed_ns > 0) {
        feed_gauges_and_carries(visit, reading, step);
    } else {
        /* The daemon's innermost loop. Locals, as the compiler must assume that a store to a lane changes the rest. */
        const float covered_ns = (float)(int64_t)step->covered_ns, running_ns = (float)(int64_t)step->running_ns;
        const double factor = step->factor;
        const size_t lane = visit->lane;
        Track *const *tracks = group->tracks;
        for (const Feed *at = plan->feeds.items, *end = at + plan->feeds.count; at != end; at++)
            lane_add(&tracks[at->series]->lanes[lane],
                     (double)(int64_t)reading->values[at->slot] * (at->scale * factor), covered_ns, running_ns);
    }
    group->has_counted[visit->index] = true;
    counter->committed_ns = 0;
    counter->committed_rows = 0;
    if (plan->has_hardware && !plan->pinned)
        visit->site->hardware_ran_ns = visit->sweep->now_ns;
}

/* Each is far above what such a PMU can give: occupancy events add hundreds in a cycle, RAPL counts 2^32 to the joule,
 * and some tracepoints add a duration. */
static inline double most_events_per_ns(PmuKind kind) {
    return kind == PMU_CORE ? 4096 : kind == PMU_SOFTWARE ? 1e8 : 1e6;
}

static inline Verdict account(const Visit *visit, GroupReading *reading) {
    Counter *counter = visit->counter;
    const PlannedGroup *plan = visit->group->plan;
    uint64_t now_ns = MAX(visit->sweep->now_ns, counter->read_ns);
    /* We may have been stopped in the middle of this sweep. */
    if (reading->enabled_ns - counter->scaler.enabled_ns > now_ns - counter->read_ns + NS_PER_SECOND)
        now_ns = os_now_ns();
    /* What an evicted group counted before it lost its counters comes only with this reading. */
    uint64_t unread_ns = counter->phase == PHASE_EVICTED ? visit->sweep->interval_ns : 0;
    const ScalerLimits limits = {carry_limit_ns(visit->sweep->interval_ns), now_ns - counter->read_ns + unread_ns,
                                 most_events_per_ns(plan->domain->kind), plan->gauges};
    Step step =
        scaler_step(&counter->scaler, &visit->group->bank.last_values[visit->index * visit->slots], reading, &limits);
    counter->read_ns = now_ns;
    add_times(visit, step.elapsed_ns, step.running_ns);

    if (step.verdict == VERDICT_MEASURED) {
        feed(visit, reading, &step);
    } else if (step.verdict == VERDICT_IDLE && is_for_cgroup(visit) && !counter->scaler.starved) {
        LIST_EACH(at, plan->feeds)
            lane_add(visit->group->tracks[at.series]->lanes, 0, 0, 0);
    }
    if (step.lost_ns > 0 || step.verdict == VERDICT_INVALID) {
        Gap gap = step.verdict == VERDICT_INVALID ? GAP_INVALID : GAP_STARVED;
        miss(visit, gap, step.lost_ns - MIN(counter->committed_ns, step.lost_ns));
        note_lost_work(visit, step.lost_ns);
        abandon_carry(visit, gap);
        visit->sweep->ledger->invalid_readings += gap == GAP_INVALID;
    }
    return step.verdict;
}

/* Hotplug has dissolved the group, but each event still has what it counted until then. */
static void salvage(const Visit *visit) {
    GroupReading whole = {.count = visit->slots}, part;
    for (size_t slot = visit->slots; slot-- > 0;) {
        if (counter_group_read(visit->fds[slot], 1, &part) < 0)
            return;
        whole.values[slot] = part.values[0];
        whole.enabled_ns = part.enabled_ns;
        whole.running_ns = part.running_ns;
    }
    account(visit, &whole);
}

/* A cgroup's group cannot tell hotplug from idleness, so whoever notices has every group on the site opened again. */
static void note_hotplug(const Visit *visit, Sweep *sweep) {
    visit->site->epoch += visit->counter->epoch == visit->site->epoch;
    sweep->saw_hotplug = true;
}

/* The kernel starts no group behind one that does not fit, so a starved one takes time from those that do. */
static void consider_rest(const Visit *visit) {
    const Sweep *sweep = visit->sweep;
    if (sweep->ends_row && sweep->interval_ns <= REST_NS && sweep->now_ns >= visit->counter->due_ns &&
        sweep->now_ns - visit->site->hardware_ran_ns < NS_PER_SECOND && !is_for_cgroup(visit) &&
        os_perf_ioctl(visit->fds[0], PERF_EVENT_IOC_DISABLE) >= 0) {
        visit->counter->phase = PHASE_RESTING;
        visit->counter->due_ns = sweep->now_ns + REST_NS;
    }
}

static inline void read_counter(const Visit *visit, Sweep *sweep) {
    Counter *counter = visit->counter;
    GroupReading reading;
    int r = counter_group_read(visit->fds[0], visit->slots, &reading);
    if (r >= 0) {
        bool time_has_passed = sweep->now_ns >= counter->read_ns + NS_PER_MS;
        Verdict verdict = account(visit, &reading);
        counter->phase = PHASE_COUNTING;
        if (verdict == VERDICT_IDLE && time_has_passed && !is_for_cgroup(visit))
            note_hotplug(visit, sweep);
        else if (verdict == VERDICT_STARVED)
            consider_rest(visit);
    } else if (r == -EBUSY) {
        /* It stays out until it is enabled again, and that fails silently while there is no room. */
        abandon_carry(visit, GAP_STARVED);
        miss_until(visit, GAP_STARVED, sweep->now_ns);
        counter->phase = PHASE_EVICTED;
        os_perf_ioctl(visit->fds[0], PERF_EVENT_IOC_ENABLE);
    } else if (r == -ENODEV) {
        salvage(visit);
        note_hotplug(visit, sweep);
    } else {
        counter_close(visit->group, visit->index, GAP_FAILED, sweep);
    }
}

static void rest(const Visit *visit) {
    const Sweep *sweep = visit->sweep;
    miss_until(visit, GAP_STARVED, sweep->now_ns);
    if (sweep->now_ns >= visit->counter->due_ns && os_perf_ioctl(visit->fds[0], PERF_EVENT_IOC_ENABLE) >= 0) {
        visit->counter->phase = PHASE_COUNTING;
        visit->counter->read_ns = os_now_ns();
        visit->counter->due_ns = sweep->now_ns + RETRY_AFTER_REST_NS;
    }
}

static void commit_carry(const Visit *visit, Sweep *sweep) {
    Counter *counter = visit->counter;
    if (counter->scaler.carried_ns > counter->committed_ns)
        miss(visit, GAP_PENDING, counter->scaler.carried_ns - counter->committed_ns);
    counter->committed_ns = counter->scaler.carried_ns;
    counter->committed_rows += counter->committed_rows < UINT32_MAX;
    if (!is_for_cgroup(visit))
        sweep->pending_rows = MAX(sweep->pending_rows, counter->committed_rows);
}

/* Flattened, so that the visit and the step live in registers. */
__attribute__((flatten)) void counter_sweep(Group *group, size_t site, Sweep *sweep) {
    const Visit visit = visit_of(group, site, sweep);
    Counter *counter = visit.counter;
    if (counter->phase == PHASE_RESTING)
        rest(&visit);
    else if (counter->phase != PHASE_CLOSED)
        read_counter(&visit, sweep);

    if (counter->epoch != visit.site->epoch || !visit.site->online || !visit.site->wanted)
        counter_close(group, site, visit.site->wanted ? GAP_OFFLINE : GAP_ABSENT, sweep);
    if (counter->phase == PHASE_CLOSED) {
        miss_until(&visit, closed_reason(&visit), sweep->now_ns);
        sweep->left_closed |= visit.site->wanted;
    } else if (counter->scaler.carried_ns > 0 && sweep->ends_row) {
        commit_carry(&visit, sweep);
    } else if (is_worn(&visit)) {
        sweep->left_closed = true;
    }
}

void counter_follow_hotplug(Group *group, size_t site, Sweep *sweep) {
    const Visit visit = visit_of(group, site, sweep);
    if (visit.counter->phase == PHASE_CLOSED || visit.counter->epoch == visit.site->epoch)
        return;
    counter_close(group, site, GAP_OFFLINE, sweep);
    miss_until(&visit, GAP_OFFLINE, sweep->now_ns);
}
