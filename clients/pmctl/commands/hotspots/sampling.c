#include "clients/pmctl/commands/hotspots/sampling.h"

#include <math.h>
#include <sys/ioctl.h>
#include <time.h>

#include "clients/pmctl/commands/hotspots/sampled-event.h"
#include "common/linux/os.h"

enum {
    /* PEBS, asked to have no skid. */
    MOST_PRECISE = 2,
    /* It delays the first sample. A count that misses the load is put right by the flood guard. */
    MEASURING_NS = 2 * 1000 * 1000,
};

typedef struct EventReading {
    uint64_t count, enabled_ns, running_ns;
} EventReading;

static const EventCode *code_for(const Sampling *sampling, int cpu) {
    const Event *event = sampling->event;
    int index = event->kind == PMU_CORE ? machine_core_type_of(&sampling->host->machine, cpu) : 0;
    return index >= 0 && !event->codes.items[index].missing ? &event->codes.items[index] : NULL;
}

/* Without a code it is an event that never happens, but still tells of processes. */
static struct perf_event_attr counting_attributes(const EventCode *code) {
    Encoding encoding = {.type = PERF_TYPE_SOFTWARE, .config = {PERF_COUNT_SW_DUMMY}};
    struct perf_event_attr attr = encoding_attributes(code ? &code->encoding : &encoding);
    attr.read_format = PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING;
    return attr;
}

/* The period is not asked for in each sample: with that, the kernel samples every software event. */
static struct perf_event_attr sampling_attributes(const Sampling *sampling, const EventCode *code, size_t ring_size) {
    struct perf_event_attr attr = counting_attributes(code);
    attr.sample_period = sampling->period;
    attr.sample_type = SAMPLE_FIELDS | (sampling->with_stacks ? PERF_SAMPLE_CALLCHAIN : 0);
    attr.disabled = true;
    attr.exclude_idle = event_is_clock(sampling->event);
    attr.mmap = attr.mmap2 = attr.comm = attr.comm_exec = attr.task = attr.sample_id_all = true;
    attr.use_clockid = true;
    attr.clockid = CLOCK_MONOTONIC;
    attr.watermark = true;
    attr.wakeup_watermark = (uint32_t)(ring_size / 8);

    /* Only Intel's: Arm ignores the request, and AMD would hand the event to IBS, which counts something else. */
    if (code && sampling->event->kind == PMU_CORE && text_after(sampling->host->machine.model.id, "GenuineIntel"))
        attr.precise_ip = MOST_PRECISE;
    return attr;
}

static int open_on(const SampleTarget *target, struct perf_event_attr *attr, int cpu) {
    unsigned long flags = target->cgroup_fd >= 0 ? PERF_FLAG_PID_CGROUP : 0;
    int fd = os_perf_open(attr, target->cgroup_fd, cpu, -1, flags);
    while (fd < 0 && attr->precise_ip > 0) {
        attr->precise_ip--;
        fd = os_perf_open(attr, target->cgroup_fd, cpu, -1, flags);
    }
    return fd;
}

static int explain_refusal(const Sampling *sampling, const EventCode *code, int cpu, int r, Error *error) {
    const Host *host = sampling->host;
    const Event *event = sampling->event;
    struct perf_event_attr attr = counting_attributes(code);
    CLEANUP(close) int counter = errno_is_verdict(r) ? open_on(sampling->target, &attr, cpu) : -1;
    if (counter >= 0 && !errno_is_denial(r))
        return error_set(error, r,
                         "%s can be counted here but not sampled (%m), as when a hypervisor passes on no interrupt "
                         "from the PMU; -e cpu-clock and -e page-faults need none",
                         event->name);
    if (r == -EMFILE)
        return error_set(error, r, "sampling takes a descriptor for each CPU; raise the limit with 'ulimit -n'");

    bool has_modifiers = code && code->encoding.exclusions != 0;
    return error_set(error, r, "cannot sample %s: %s", event->name,
                     describe_open_failure(&host->machine, &host->privilege, event->kind, has_modifiers, r).text);
}

/* A CPU that has just gone offline is passed over. */
static int open_everywhere(const Sampling *sampling, bool samples, PerfRings *rings, Error *error) {
    size_t cpu_count = cpu_list_count(&sampling->host->online), ring_size = ring_size_for(cpu_count);
    rings->items = calloc(cpu_count, sizeof(*rings->items));
    if (!rings->items)
        return error_no_memory(error);
    CPU_LIST_FOREACH(cpu, &sampling->host->online) {
        const EventCode *code = code_for(sampling, cpu);
        struct perf_event_attr attr =
            samples ? sampling_attributes(sampling, code, ring_size) : counting_attributes(code);
        int fd = open_on(sampling->target, &attr, cpu);
        bool is_last_chance = rings->count == 0 && cpu_list_next(&sampling->host->online, cpu) < 0;
        if (fd == -ENODEV && !is_last_chance)
            continue;
        if (fd < 0)
            return explain_refusal(sampling, code, cpu, fd, error);

        PerfRing *ring = &rings->items[rings->count++];
        *ring = (PerfRing){.fd = fd, .takes_samples = code != NULL, .period = sampling->period};
        int r = samples ? ring_map(ring, ring_size) : 0;
        if (r < 0)
            return error_set(error, r,
                             "cannot map a buffer for the samples (%m); other profilers may have used up "
                             "kernel.perf_event_mlock_kb, so end them or raise 'ulimit -l'");
    }
    return 0;
}

pid_t sampling_warm_up(void) {
    pid_t pid = fork();
    if (pid == 0) {
        struct perf_event_attr attr = counting_attributes(NULL);
        os_perf_open(&attr, 0, -1, -1, 0);
        _exit(0);
    }
    return pid;
}

static EventReading read_event(const PerfRing *ring) {
    EventReading reading;
    bool has_reading = ring->takes_samples && os_perf_read(ring->fd, &reading, sizeof(reading)) == sizeof(reading);
    return has_reading ? reading : (EventReading){0};
}

static double count_everywhere(const PerfRings *rings) {
    double count = 0;
    for (size_t i = 0; i < rings->count; i++)
        count += (double)read_event(&rings->items[i]).count;
    return count;
}

static void rings_done_cleanup(PerfRings *rings) {
    rings_done(rings);
}

int sampling_measure_rate(const Sampling *sampling, double *ret, Error *error) {
    CLEANUP(rings_done) PerfRings counters = {0};
    int r = open_everywhere(sampling, false, &counters, error);
    if (r < 0)
        return r;
    uint64_t start_ns = record_clock_ns();
    double before = count_everywhere(&counters);
    os_sleep_ns(MEASURING_NS);
    uint64_t elapsed_ns = record_clock_ns() - start_ns;
    *ret = (count_everywhere(&counters) - before) * NS_PER_SECOND / (double)MAX(elapsed_ns, 1);
    return 0;
}

int sampling_start(Sampling *sampling, uint64_t period, Error *error) {
    sampling->period = period;
    int r = open_everywhere(sampling, true, &sampling->rings, error);
    for (size_t i = 0; r >= 0 && i < sampling->rings.count; i++) {
        r = os_perf_ioctl(sampling->rings.items[i].fd, PERF_EVENT_IOC_ENABLE);
        if (r < 0)
            return error_set(error, r, "cannot start sampling: %m");
    }
    return r;
}

void sampling_change_period(Sampling *sampling, uint64_t period) {
    for (size_t i = 0; i < sampling->rings.count; i++)
        ioctl(sampling->rings.items[i].fd, PERF_EVENT_IOC_PERIOD, &period);
    sampling->period = period;
    sampling->period_changed_ns = record_clock_ns();
}

uint64_t sampling_weigh(const Sampling *sampling, PerfRing *ring, const SampleRecord *sample) {
    /* The first sample after a change can come at the very next event, so it still has the old weight. */
    uint64_t weight = ring->period;
    if (sample->time_ns >= sampling->period_changed_ns)
        ring->period = sampling->period;
    ring->samples++;
    ring->events_seen += (double)weight;
    return weight;
}

void sampling_stop(const Sampling *sampling) {
    for (size_t i = 0; i < sampling->rings.count; i++)
        os_perf_ioctl(sampling->rings.items[i].fd, PERF_EVENT_IOC_DISABLE);
}

SamplingTotals sampling_totals(const Sampling *sampling) {
    SamplingTotals totals = {0};
    double enabled_ns = 0, running_ns = 0;
    for (size_t i = 0; i < sampling->rings.count; i++) {
        const PerfRing *ring = &sampling->rings.items[i];
        EventReading reading = read_event(ring);
        totals.events += (double)reading.count;
        enabled_ns += (double)reading.enabled_ns;
        running_ns += (double)reading.running_ns;
        totals.cpus_left_out += !ring->takes_samples;
        totals.samples += ring->samples;

        /* The kernel reports a loss only with its next record, which may never come. The count knows of it. */
        double unseen = ring->was_full ? MAX((double)reading.count - ring->events_seen, 0) : 0;
        if (event_is_clock(sampling->event))
            unseen = MIN(unseen, (double)(ring->lost * ring->period));
        totals.lost += MAX(ring->lost, (uint64_t)(unseen / (double)ring->period));
        totals.lost_events += unseen;
    }
    totals.coverage = enabled_ns > 0 ? running_ns / enabled_ns : NAN;
    return totals;
}
