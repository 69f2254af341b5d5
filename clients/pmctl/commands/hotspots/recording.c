#include "clients/pmctl/commands/hotspots/recording.h"

#include <poll.h>

#include "clients/pmctl/commands/hotspots/period.h"
#include "common/linux/os.h"

enum {
    /* The files of a short-lived process must be opened soon, long before a ring would wake us. */
    DRAIN_INTERVAL_MS = 10
};

typedef struct Recorder {
    Recording *recording;
    Sampling *sampling;
    uint64_t new_samples; /* At the present period, since the flood guard last looked. */
} Recorder;

static int take_record(PerfRing *ring, const RecordHeader *record, void *userdata) {
    Recorder *recorder = userdata;
    Recording *recording = recorder->recording;
    Sampling *sampling = recorder->sampling;
    const void *fields = record;
    if (record->type == PERF_RECORD_SAMPLE) {
        uint64_t weight = sampling_weigh(sampling, ring, fields);
        recorder->new_samples += weight == sampling->period;
        return tally_add(&recording->tally, &recording->processes, fields, sampling->with_stacks, weight);
    }
    if (record->type == PERF_RECORD_LOST)
        ring->lost += ((const LostRecord *)fields)->count;
    if (record->type == PERF_RECORD_THROTTLE)
        recording->throttles++;
    return processes_follow(&recording->processes, record);
}

/* `watched` has the rings, and last the plan's `stop_fd`. */
static int take_records(Recorder *recorder, RecordingPlan plan, struct pollfd *watched) {
    Sampling *sampling = recorder->sampling;
    size_t ring_count = sampling->rings.count;
    uint64_t now_ns = record_clock_ns(), end_ns = now_ns + plan.duration_ns;
    FloodGuard guard = flood_guard_start(plan.aim, now_ns);
    while (now_ns < end_ns && !watched[ring_count].revents) {
        uint64_t left_ms = (end_ns - now_ns + NS_PER_MS - 1) / NS_PER_MS;
        if (poll(watched, ring_count + 1, (int)MIN(left_ms, DRAIN_INTERVAL_MS)) < 0 && errno != EINTR)
            return -errno;
        now_ns = record_clock_ns();
        recorder->new_samples = 0;
        int r = rings_drain(&sampling->rings, take_record, recorder);
        if (r < 0)
            return r;
        if (plan.aim == 0)
            continue;
        uint64_t period = flood_guard_check(&guard, sampling->period, recorder->new_samples, now_ns);
        if (period != sampling->period)
            sampling_change_period(sampling, period);
    }
    sampling_stop(sampling);
    return rings_drain(&sampling->rings, take_record, recorder);
}

static int watch_rings(Recording *recording, Sampling *sampling, RecordingPlan plan) {
    const PerfRings *rings = &sampling->rings;
    CLEANUP(free) struct pollfd *watched = calloc(rings->count + 1, sizeof(*watched));
    if (!watched)
        return -ENOMEM;
    for (size_t i = 0; i <= rings->count; i++)
        watched[i] = (struct pollfd){.fd = i < rings->count ? rings->items[i].fd : plan.stop_fd, .events = POLLIN};
    return take_records(&(Recorder){.recording = recording, .sampling = sampling}, plan, watched);
}

int recording_run(Recording *recording, Sampling *sampling, RecordingPlan plan, Error *error) {
    if (code_files_init(&recording->files) < 0)
        return error_no_memory(error);
    recording->processes.files = &recording->files;
    recording->processes.rings = &sampling->rings;
    recording->processes.only = sampling->target->pid;

    int r = sampling_start(sampling, plan.period, error);
    if (r < 0)
        return r;
    uint64_t start_ns = record_clock_ns();
    recording->started_wall_ns = os_wall_ns();
    r = watch_rings(recording, sampling, plan);
    if (r < 0)
        return error_set(error, r, "cannot take the samples: %m");

    recording->duration_ns = record_clock_ns() - start_ns;
    recording->first_sample_wall_ns = recording->started_wall_ns + (recording->tally.first_sample_ns - start_ns);
    recording->totals = sampling_totals(sampling);
    recording->first_period = plan.period;
    recording->last_period = sampling->period;
    rings_done(&sampling->rings);
    return 0;
}

void recording_done(Recording *recording) {
    tally_done(&recording->tally);
    processes_done(&recording->processes);
    code_files_done(&recording->files);
}
