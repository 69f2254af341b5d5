/* One group on one lane: opening it, reading it, and getting it back to work after each way that it can stop.
 *
 *                 opened                         starved, and in the way of our others
 *     CLOSED  ------------->  COUNTING  ------------------------------------------------>  RESTING
 *        ^                     |   ^    <------------------------------------------------
 *        |    reads as empty   |   |  reads again           half a second later
 *        |    (pinned)         v   |
 *        |                    EVICTED
 *        +-- from any phase: hotplug, a failed read, a pause, or a reload that drops it
 *
 * Three clocks meet here:
 * - Ours. Every instant up to `read_ns` has gone to the recorder exactly once: in a read, or as missed.
 * - The kernel's enabled time. For the machine it goes with ours while the counter is COUNTING, so if it stands still,
 *   hotplug has killed the counter. For a cgroup it goes only while the cgroup runs, and standing still is idleness.
 * - The kernel's running time, which falls behind the enabled time under multiplexing. Enabled time with no running
 *   time is carried until the next read that has some. `pending` is the part of the carry in committed rows. */

#include "daemon/source/perf/counter.h"

#include <assert.h>

#include "common/base/text.h"
#include "common/linux/os.h"
#include "daemon/source/perf/slow-close.h"

#define REST_NS (500 * NS_PER_MS)
#define RETRY_AFTER_REST_NS (100 * NS_PER_MS)
#define RETRY_AFTER_FAILURE_NS (500 * NS_PER_MS)
#define RETRY_AFTER_REFUSAL_NS (5 * NS_PER_SECOND)
#define UMC_LIFE_NS (6 * NS_PER_HOUR)
/* A time shorter than an interval by this factor is not worth a mark in the history. */
#define NEGLIGIBLE_FRACTION 50

static inline Counter *counter_of(const Group *group, size_t lane) {
    return &group->counters.items[lane];
}

static inline int *fds_of(const Group *group, size_t lane) {
    return &group->counters.fds[lane * group->plan->slots.count];
}

static inline uint64_t *last_values_of(const Group *group, size_t lane) {
    return &group->counters.last_values[lane * group->plan->slots.count];
}

static inline uint64_t interval_of(const Group *group) {
    return group->context->status->interval_ns;
}

static inline uint64_t sweep_clock(const Sweep *sweep) {
    return os_now_ns() - sweep->suspended_ns;
}

/* Moves `read_ns` on, and gives the time passed. The store has accounted for a suspend itself. */
static inline Span advance_to(const Group *group, Counter *counter, uint64_t now_ns) {
    uint64_t from_ns = MAX(counter->read_ns, group->context->store->resumed_ns);
    counter->read_ns = MAX(from_ns, now_ns);
    return (Span){from_ns, counter->read_ns};
}

static void miss_until(Group *group, size_t lane, Gap gap, uint64_t now_ns) {
    Span when = advance_to(group, counter_of(group, lane), now_ns);
    if (gap == GAP_OFFLINE)
        spans_add(&group_lane(group, lane)->halted, when);
    group->recorder->miss(group, lane, gap, when);
}

static void abandon_carry(Group *group, size_t lane, Gap gap) {
    Counter *counter = counter_of(group, lane);
    if (counter->pending.rows > 0)
        group->recorder->abandon(group, lane, counter->pending, gap);
    counter->pending = (Pending){0};
    counter->scaler.carried_ns = 0;
}

void counter_close(Group *group, size_t lane, Gap reason) {
    Counter *counter = counter_of(group, lane);
    Status *status = group->context->status;
    size_t slots = group->plan->slots.count;
    if (counter->phase == PHASE_CLOSED)
        return;
    abandon_carry(group, lane, reason);
    const ClosingListener *listener = &group->context->on_closing;
    if (listener->call && group->plan->scope == SCOPE_CPU)
        listener->call(listener->userdata, lane, fds_of(group, lane), slots, reason);
    close_without_waiting(group->context->closer, group->plan, fds_of(group, lane));
    assert(status->counter_descriptors >= slots);
    status->counter_descriptors -= slots;
    *counter = (Counter){.read_ns = counter->read_ns, .closed_for = (uint8_t)reason, .belongs = true};
}

static Gap closed_reason(const Group *group, size_t index) {
    const Counter *counter = counter_of(group, index);
    const Lane *lane = group_lane(group, index);
    if (!lane->wanted)
        return GAP_ABSENT;
    if (!lane->online || counter->error == -ENODEV)
        return GAP_OFFLINE;
    if (group->context->status->paused)
        return GAP_PAUSED;
    return counter->error ? GAP_FAILED : (Gap)counter->closed_for;
}

static int open_descriptors(const Group *group, size_t lane) {
    SourceContext *context = group->context;
    size_t slots = group->plan->slots.count, failed;
    if (context->status->counter_descriptors + slots > context->descriptor_budget)
        return -EMFILE;
    GroupRequest request;
    planned_group_request(group->plan, group_lane(group, lane)->place.cpu, &request);
    request.target = group_counts_cgroup(group) ? TARGET_CGROUP : TARGET_CPU;
    request.cgroup_fd = group->cgroup_fd;
    int r = context->access->open_group(&request, fds_of(group, lane), &failed);
    if (r >= 0)
        context->status->counter_descriptors += slots;
    return r;
}

/* Starts from a first reading, not from zero: the group has run while its members were still being added. */
static void take_baseline(const Group *group, size_t lane) {
    size_t slots = group->plan->slots.count;
    GroupReading reading;
    if (counter_group_read(fds_of(group, lane)[0], slots, &reading) < 0)
        reading = (GroupReading){0};
    counter_of(group, lane)->scaler = (Scaler){.enabled_ns = reading.enabled_ns, .running_ns = reading.running_ns};
    memcpy(last_values_of(group, lane), reading.values, slots * sizeof(reading.values[0]));
}

/* The counters of AMD's memory controllers stop at 2^48, which takes a day or more, and then read as no traffic.
 * Only newer kernels reset them in time. A new event starts from zero. */
static inline bool nears_its_limit(const Group *group, size_t lane) {
    const Scaler *scaler = &counter_of(group, lane)->scaler;
    return group->plan->scope == SCOPE_UNCORE && scaler->enabled_ns > UMC_LIFE_NS && scaler->carried_ns == 0 &&
           text_after(group_lane(group, lane)->pmu, "amd_umc");
}

static uint64_t retry_delay_ns(int error) {
    if (error == -ENODEV)
        return 0; /* The CPU is on its way. */
    return errno_is_verdict(error) && error != -EBUSY ? RETRY_AFTER_REFUSAL_NS : RETRY_AFTER_FAILURE_NS;
}

static void start_counting(Group *group, size_t lane, uint64_t now_ns) {
    Counter *counter = counter_of(group, lane);
    SourceContext *context = group->context;
    uint64_t closed_since_ns = MAX(counter->read_ns, context->store->timeline.end_ns);
    if (context->has_history && now_ns > closed_since_ns + interval_of(group) / NEGLIGIBLE_FRACTION)
        miss_until(group, lane, closed_reason(group, lane), now_ns);
    if (counter->closed_for == GAP_OFFLINE || counter->closed_for == GAP_FAILED)
        context->status->reopens++;
    *counter = (Counter){.hotplugs = group_lane(group, lane)->hotplugs, .phase = PHASE_COUNTING, .belongs = true};
    take_baseline(group, lane);
    counter->read_ns = os_now_ns();
}

void counter_open(Group *group, size_t lane, Opening *opening) {
    Counter *counter = counter_of(group, lane);
    assert(counter->belongs);
    if (nears_its_limit(group, lane) && !opening->must_yield) {
        counter_sweep(group, lane, &opening->sweep);
        counter_close(group, lane, GAP_ABSENT);
    }
    if (counter->phase != PHASE_CLOSED || !group_lane(group, lane)->wanted)
        return;
    if (!group_lane(group, lane)->online || opening->sweep.now_ns < counter->due_ns || opening->must_yield) {
        opening->sweep.left_closed = true;
        return;
    }

    int r = open_descriptors(group, lane);
    uint64_t now_ns = os_now_ns();
    opening->awaits_opener = r == -EINPROGRESS;
    opening->must_yield = now_ns > opening->until_ns || opening->awaits_opener;
    if (r >= 0) {
        start_counting(group, lane, now_ns);
        return;
    }
    opening->sweep.left_closed = true;
    if (!opening->awaits_opener) {
        counter->error = r;
        counter->due_ns = now_ns + retry_delay_ns(r);
    }
}

/* Scales a reading that was taken at `now_ns`, and hands it to the recorder. */
static inline Verdict account(Group *group, size_t lane, GroupReading *reading, uint64_t now_ns) {
    Counter *counter = counter_of(group, lane);
    const PlannedGroup *plan = group->plan;
    Span when = advance_to(group, counter, now_ns);
    /* What an evicted group counted before it lost its counters comes only with this reading. */
    uint64_t unread_ns = counter->phase == PHASE_EVICTED ? interval_of(group) : 0;
    const ScalerLimits limits = {carry_limit_ns(interval_of(group)), span_ns(when) + unread_ns,
                                 most_events_per_ns(plan->domain->kind), plan->gauges};
    Estimate estimate = scaler_estimate(&counter->scaler, last_values_of(group, lane), reading, &limits);
    group_times_add(&group->counters.this_second, estimate.elapsed_ns, estimate.running_ns);
    group->recorder->record(group, lane, reading, &estimate, when);

    if (estimate.verdict == VERDICT_MEASURED)
        counter->pending = (Pending){0};
    if (estimate.verdict == VERDICT_INVALID)
        group->context->status->invalid_readings++;
    if (estimate_gap(&estimate) != GAP_NONE)
        abandon_carry(group, lane, estimate_gap(&estimate));
    return estimate.verdict;
}

/* A reading that costs no interrupt of its own. The group has not stopped, so its clock gives both of its times. */
static inline bool take_reading(const Group *group, size_t lane, const LaneReader *reader, GroupReading *reading) {
    Counter *counter = counter_of(group, lane);
    const Scaler *scaler = &counter->scaler;
    if (!reader->take(reader->userdata, lane, group->plan, reading->values))
        return false;
    size_t clock = planned_group_clock(group->plan);
    uint64_t ran_ns = reading->values[clock] - last_values_of(group, lane)[clock];
    if (counter->phase != PHASE_COUNTING || scaler->doubts_baseline || (int64_t)ran_ns <= 0)
        return false;
    reading->count = group->plan->slots.count;
    reading->enabled_ns = scaler->enabled_ns + ran_ns;
    reading->running_ns = scaler->running_ns + ran_ns;
    counter->has_clock_times = true;
    return true;
}

/* The kernel starts and stops a group's clock a moment after its running time, so the clock can be a little ahead. */
static inline void return_to_kernel_times(Counter *counter, GroupReading *reading) {
    if (!counter->has_clock_times)
        return;
    counter->has_clock_times = false;
    uint64_t ahead_ns = counter->scaler.running_ns - reading->running_ns;
    if (ahead_ns < SCALER_SLACK_NS) {
        counter->scaler.running_ns -= ahead_ns;
        counter->scaler.enabled_ns -= ahead_ns;
    }
}

static inline int read_machine_group(const Group *group, size_t lane, const Sweep *sweep, GroupReading *reading) {
    if (sweep->lane_reader && take_reading(group, lane, sweep->lane_reader, reading))
        return 0;
    int r = counter_group_read(fds_of(group, lane)[0], group->plan->slots.count, reading);
    if (r >= 0)
        return_to_kernel_times(counter_of(group, lane), reading);
    return r;
}

/* The kernel tells how long the machine's counter has counted, so the sweep's start will do as the time of a read,
 * unless we were stopped on the way. */
static inline bool was_stopped(const Counter *counter, const GroupReading *reading, const Sweep *sweep) {
    uint64_t expected_ns = span_ns((Span){counter->read_ns, sweep->now_ns});
    return reading->enabled_ns - counter->scaler.enabled_ns > expected_ns + NS_PER_SECOND;
}

static uint64_t time_of_read(const Counter *counter, int result, const GroupReading *reading, const Sweep *sweep) {
    return result >= 0 && was_stopped(counter, reading, sweep) ? sweep_clock(sweep) : sweep->now_ns;
}

/* Reads the group, and says when. A cgroup's rate goes by our clock, so there the instant matters. */
static inline int read_group(const Group *group, size_t lane, const Sweep *sweep, GroupReading *reading,
                             uint64_t *ret_ns) {
    const Counter *counter = counter_of(group, lane);
    if (!group_counts_cgroup(group)) {
        int r = read_machine_group(group, lane, sweep, reading);
        *ret_ns = time_of_read(counter, r, reading, sweep);
        return r;
    }

    int fd = fds_of(group, lane)[0];
    size_t slots = group->plan->slots.count;
    uint64_t before_ns = sweep_clock(sweep);
    int r = counter_group_read(fd, slots, reading);
    *ret_ns = sweep_clock(sweep);
    /* We were held up, and cannot tell whether before the read or after it. */
    if (r >= 0 && *ret_ns - before_ns > interval_of(group) / NEGLIGIBLE_FRACTION) {
        r = counter_group_read(fd, slots, reading);
        *ret_ns = sweep_clock(sweep);
    }
    return r;
}

/* Hotplug has dissolved the group, but each event still has what it counted until then. */
static void read_dissolved(Group *group, size_t lane, uint64_t now_ns) {
    GroupReading whole = {.count = group->plan->slots.count}, part;
    for (size_t slot = whole.count; slot-- > 0;) {
        if (counter_group_read(fds_of(group, lane)[slot], 1, &part) < 0)
            return;
        whole.values[slot] = part.values[0];
        whole.enabled_ns = part.enabled_ns;
        whole.running_ns = part.running_ns;
    }
    return_to_kernel_times(counter_of(group, lane), &whole);
    account(group, lane, &whole, now_ns);
}

/* A cgroup's group cannot tell hotplug from idleness, so whoever notices has every group on the lane opened again. */
static void note_hotplug(const Group *group, size_t index, Sweep *sweep) {
    Lane *lane = group_lane(group, index);
    if (counter_of(group, index)->hotplugs == lane->hotplugs)
        lane->hotplugs++;
    sweep->saw_hotplug = true;
}

/* The kernel starts no group behind one that does not fit, so a starved one takes time from those that do. */
static void rest_if_in_the_way(const Group *group, size_t lane, const Sweep *sweep) {
    Counter *counter = counter_of(group, lane);
    bool may_rest = sweep->ends_row && interval_of(group) <= REST_NS && sweep->now_ns >= counter->due_ns;
    bool others_run = sweep->now_ns - group_lane(group, lane)->hardware_ran_ns < NS_PER_SECOND;
    if (may_rest && others_run && os_perf_ioctl(fds_of(group, lane)[0], PERF_EVENT_IOC_DISABLE) >= 0) {
        counter->phase = PHASE_RESTING;
        counter->due_ns = sweep->now_ns + REST_NS;
    }
}

static void sweep_resting(Group *group, size_t lane, const Sweep *sweep) {
    Counter *counter = counter_of(group, lane);
    miss_until(group, lane, GAP_STARVED, sweep->now_ns);
    if (sweep->now_ns >= counter->due_ns && os_perf_ioctl(fds_of(group, lane)[0], PERF_EVENT_IOC_ENABLE) >= 0) {
        counter->phase = PHASE_COUNTING;
        counter->read_ns = sweep_clock(sweep);
        counter->due_ns = sweep->now_ns + RETRY_AFTER_REST_NS;
    }
}

static void follow_failed_read(Group *group, size_t lane, int error, uint64_t read_ns, Sweep *sweep) {
    if (error == -EBUSY) {
        /* It stays out until it is enabled again, and that fails silently while there is no room. */
        abandon_carry(group, lane, GAP_STARVED);
        miss_until(group, lane, GAP_STARVED, read_ns);
        counter_of(group, lane)->phase = PHASE_EVICTED;
        os_perf_ioctl(fds_of(group, lane)[0], PERF_EVENT_IOC_ENABLE);
    } else if (error == -ENODEV) {
        read_dissolved(group, lane, read_ns);
        note_hotplug(group, lane, sweep);
    } else {
        counter_close(group, lane, GAP_FAILED);
    }
}

static void follow_read(Group *group, size_t lane, int result, GroupReading *reading, uint64_t read_ns, Sweep *sweep) {
    Counter *counter = counter_of(group, lane);
    if (result < 0) {
        follow_failed_read(group, lane, result, read_ns, sweep);
        return;
    }

    uint64_t since_ns = MAX(counter->read_ns, group->context->store->resumed_ns);
    Verdict verdict = account(group, lane, reading, read_ns);
    counter->phase = PHASE_COUNTING;
    if (verdict == VERDICT_MEASURED && group->plan->has_hardware && !group->plan->pinned)
        group_lane(group, lane)->hardware_ran_ns = sweep->now_ns;
    if (group_counts_cgroup(group))
        return;
    if (verdict == VERDICT_IDLE && sweep->now_ns >= since_ns + NS_PER_MS)
        note_hotplug(group, lane, sweep);
    else if (verdict == VERDICT_STARVED)
        rest_if_in_the_way(group, lane, sweep);
}

static void commit_carry(Group *group, size_t lane, Sweep *sweep) {
    Counter *counter = counter_of(group, lane);
    Pending *pending = &counter->pending;
    if (counter->scaler.carried_ns > pending->enabled_ns)
        group->recorder->defer(group, lane, counter->scaler.carried_ns - pending->enabled_ns);
    pending->enabled_ns = counter->scaler.carried_ns;
    if (pending->rows < UINT32_MAX)
        pending->rows++;
    /* An idle cgroup's carry can wait for ever, and must not hold up those who watch. */
    if (!group_counts_cgroup(group))
        sweep->pending_rows = MAX(sweep->pending_rows, pending->rows);
}

static void finish_sweep(Group *group, size_t index, Sweep *sweep) {
    Counter *counter = counter_of(group, index);
    const Lane *lane = group_lane(group, index);
    if (counter->hotplugs != lane->hotplugs || !lane->online || !lane->wanted)
        counter_close(group, index, lane->wanted ? GAP_OFFLINE : GAP_ABSENT);
    if (counter->phase == PHASE_CLOSED) {
        miss_until(group, index, closed_reason(group, index), sweep->now_ns);
        sweep->left_closed |= lane->wanted;
    } else if (counter->scaler.carried_ns > 0 && sweep->ends_row) {
        commit_carry(group, index, sweep);
    } else if (nears_its_limit(group, index)) {
        sweep->left_closed = true;
    }
}

void counter_sweep(Group *group, size_t lane, Sweep *sweep) {
    const Counter *counter = counter_of(group, lane);
    if (counter->phase == PHASE_RESTING) {
        sweep_resting(group, lane, sweep);
    } else if (counter->phase != PHASE_CLOSED) {
        GroupReading reading;
        uint64_t read_ns;
        int r = read_group(group, lane, sweep, &reading, &read_ns);
        follow_read(group, lane, r, &reading, read_ns, sweep);
    }
    finish_sweep(group, lane, sweep);
}

/* Not inline: it would give the plain way its large frame. */
__attribute__((noinline)) static void follow_odd_read(Group *group, size_t lane, int result, const GroupReading *found,
                                                      Sweep *sweep) {
    GroupReading reading;
    memcpy(&reading, found, group_reading_size(group->plan->slots.count));
    follow_read(group, lane, result, &reading, time_of_read(counter_of(group, lane), result, found, sweep), sweep);
    finish_sweep(group, lane, sweep);
}

bool counter_sweep_unless_plain(Group *group, size_t index, Sweep *sweep, GroupReading *reading) {
    const Counter *counter = counter_of(group, index);
    Lane *lane = &group->context->store->cpus.items[index];
    bool is_there = counter->hotplugs == lane->hotplugs && lane->online && lane->wanted;
    if (counter->phase != PHASE_COUNTING || !is_there || !scaler_is_settled(&counter->scaler)) {
        counter_sweep(group, index, sweep);
        return false;
    }
    int r = read_machine_group(group, index, sweep, reading);
    if (r < 0 || !scaler_has_run(&counter->scaler, reading) || was_stopped(counter, reading, sweep)) {
        follow_odd_read(group, index, r, reading, sweep);
        return false;
    }
    if (group->plan->has_hardware && !group->plan->pinned)
        lane->hardware_ran_ns = sweep->now_ns;
    return true;
}

void counter_account(Group *group, size_t lane, const GroupReading *reading, const Sweep *sweep) {
    GroupReading whole;
    memcpy(&whole, reading, group_reading_size(group->plan->slots.count));
    account(group, lane, &whole, sweep->now_ns);
}

void counter_follow_hotplug(Group *group, size_t lane, const Sweep *sweep) {
    const Counter *counter = counter_of(group, lane);
    if (counter->phase == PHASE_CLOSED || counter->hotplugs == group_lane(group, lane)->hotplugs)
        return;
    counter_close(group, lane, GAP_OFFLINE);
    miss_until(group, lane, GAP_OFFLINE, sweep->now_ns);
}
