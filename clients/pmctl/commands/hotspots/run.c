#include "clients/pmctl/commands/hotspots/run.h"

#include <math.h>

#include "clients/pmctl/commands/hotspots/daemon-facts.h"
#include "clients/pmctl/commands/hotspots/naming.h"
#include "clients/pmctl/commands/hotspots/period.h"
#include "clients/pmctl/commands/hotspots/sampled-event.h"
#include "clients/pmctl/commands/hotspots/trust.h"

/* A clock also runs on idle CPUs, so its rate says little of how many samples will come. */
static const double SLOWEST_CLOCK_HZ = 100;

static int plan_recording(HotspotsRun *run, const Sampling *sampling, RecordingPlan *ret, Error *error) {
    const HotspotsRequest *request = &run->request;
    *ret = (RecordingPlan){.duration_ns = request->duration_ns, .period = request->period, .stop_fd = request->stop_fd};
    if (request->period > 0) {
        run->period_source = PERIOD_FROM_USER;
        return 0;
    }

    /* The daemon gives a clock in seconds, and any other event with a unit scaled likewise. */
    bool is_plain_count = !request->event->unit || !request->event->unit[0];
    double rate = NAN;
    if (is_plain_count && !event_is_clock(request->event))
        rate = daemon_recent_rate(request->socket, request->event->name, request->target->cgroup);
    run->period_source = isnan(rate) ? PERIOD_FROM_COUNT : PERIOD_FROM_DAEMON;
    int r = isnan(rate) ? sampling_measure_rate(sampling, &rate, error) : 0;
    if (r < 0)
        return r;

    ret->aim = period_aim(request->duration_ns);
    if (event_is_clock(request->event))
        rate = MIN(rate, ret->aim * NS_PER_SECOND / SLOWEST_CLOCK_HZ);
    ret->period = period_for(MAX(rate, 0), ret->aim, event_shortest_period(request->event));
    return 0;
}

int hotspots_run(HotspotsRun *run, Error *error) {
    const HotspotsRequest *request = &run->request;
    CLEANUP(sampling_done)
    Sampling sampling = {
        .host = request->host, .event = request->event, .target = request->target, .with_stacks = request->with_stacks};
    RecordingPlan plan;
    int r = plan_recording(run, &sampling, &plan, error);
    if (r >= 0)
        r = recording_run(&run->recording, &sampling, plan, error);
    if (r < 0)
        return r;
    if (run->recording.tally.samples == 0)
        return trust_explain_no_samples(run, error);

    if (trust_add_notes(run) < 0 || name_locations(&run->recording.files, &run->arena, &run->notes) < 0)
        return error_no_memory(error);
    if (request->by_caller)
        functions_charge_callers(&run->recording.tally);
    if (functions_rank(&run->recording.tally, &run->arena, &run->functions) < 0)
        return error_no_memory(error);
    return 0;
}

void hotspots_run_done(HotspotsRun *run) {
    recording_done(&run->recording);
    arena_done(&run->arena);
}
