#include "clients/pmctl/commands/hotspots/culprit.h"

#include "clients/pmctl/commands/hotspots/run.h"
#include "clients/pmctl/commands/hotspots/sampled-event.h"
#include "clients/pmctl/commands/hotspots/trust.h"
#include "clients/pmctl/model/daemon-status.h"
#include "clients/pmctl/model/event-behind.h"
#include "clients/pmctl/model/findings.h"
#include "clients/pmctl/text/function-name.h"
#include "clients/pmctl/text/number.h"
#include "clients/pmctl/text/timestamp.h"
#include "common/base/text.h"

enum {
    /* At an interval of a minute, the daemon needs about this long to see the time that was sampled. */
    MOST_SECONDS_TO_WAIT = 240,
};

/* With fewer of its samples from the incident than this, a run shows the culprit's usual work. */
static const double LEAST_SHARE_DURING = 0.75;

/* For a ratio that is the event behind it. NULL if the daemon does not say. */
static const char *event_of(const Invocation *call, const Incident *incident) {
    if (incident->is_rate)
        return incident->event;
    CLEANUP(connection_close) Connection connection = CONNECTION_CLOSED;
    CLEANUP(daemon_status_done) DaemonStatus status = {0};
    if (daemon_status_fetch(&status, &connection, call->socket, &(Error){0}) < 0)
        return NULL;
    LIST_EACH(series, status.series)
        if (text_equal(series.name, incident->event))
            return event_behind(&series, call->arena);
    return NULL;
}

static int open_culprit(const Cause *culprit, Arena *arena, SampleTarget *target, Error *error) {
    if (!cause_is_in_no_service(culprit))
        return target_open_cgroup(target, arena, culprit->cgroup, error);
    pid_t pid = cause_only_pid(culprit);
    return pid > 0 ? target_open_process(target, arena, pid, error) : 0;
}

/* Where the event cannot be sampled, CPU time still shows what the culprit does. */
static int sample(const Invocation *call, const Incident *incident, Event *event, HotspotsRun *run, Error *error) {
    const HotspotsRequest request = run->request;
    const char *wanted = event_of(call, incident);
    int r = wanted ? sampled_event_choose(request.host, call->socket, wanted, event, error) : -ENOENT;
    if (r >= 0) {
        /* Nobody is there to run it again with --stacks. */
        run->request.by_caller = run->request.with_stacks = event_has_one_source(event);
        r = hotspots_run(run, error);
    }
    if (r >= 0 || r == -ENODATA)
        return r;

    if (wanted)
        print_notice("taking cpu-clock instead: %s", error->message);
    hotspots_run_done(run);
    *run = (HotspotsRun){.request = request};
    r = host_resolve(request.host, "cpu-clock", event, error);
    return r < 0 ? r : hotspots_run(run, error);
}

/* The part of the culprit's events from `start_us` to `end_us` that are expected to lie within the incident. */
static double share_within(const Incident *incident, int64_t start_us, int64_t end_us) {
    double inside = (double)((incident->lasting ? end_us : MIN(incident->end_us, end_us)) - start_us);
    double outside = (double)(end_us - start_us) - inside;
    if (inside <= 0)
        return 0;
    const Cause *culprit = incident_culprit(incident);
    if (incident->is_rate && culprit && culprit->levels.after > culprit->levels.before)
        outside *= culprit->levels.before / culprit->levels.after;
    return inside / (inside + outside);
}

/* Waits until the daemon knows whether the incident lasted to `end_us`, and gives it as it is then. */
static int await_verdict(Connection *connection, const Incident *incident, int64_t end_us, Findings *findings,
                         const Incident **ret, Error *error) {
    for (int waited = 0; waited < MOST_SECONDS_TO_WAIT; waited++) {
        findings_done(findings);
        int r = findings_fetch(findings, connection, incident->start_us, incident->end_us, error);
        if (r < 0)
            return r;
        *ret = NULL;
        LIST_EACH(each, findings->incidents)
            if (each->id == incident->id)
                *ret = each;
        if (!*ret)
            return error_set(error, ENODATA, "the daemon no longer has it, or the clock was set meanwhile");
        if (!(*ret)->ongoing || (*ret)->end_us >= end_us)
            return 0;
        sleep(1);
    }
    return error_set(error, ETIMEDOUT, "the daemon has not seen whether it lasted through the sampling");
}

/* Printable, and with "..." where it is cut to the length that the daemon takes. NULL when memory runs out. */
static const char *fit_text(Arena *arena, const char *text) {
    char cut[INCIDENT_LONGEST_HOTSPOTS_TEXT - 2], longer[2 * INCIDENT_LONGEST_HOTSPOTS_TEXT];
    text_copy_printable(cut, sizeof(cut), text);
    text_copy_printable(longer, sizeof(longer), text);
    return arena_printf(arena, "%s%s", cut, text_equal(cut, longer) ? "" : "...");
}

static bool add_note(IncidentHotspots *hotspots, const char *note) {
    if (hotspots->notes.count == INCIDENT_MAX_NOTES)
        return true;
    note = fit_text(&hotspots->arena, note);
    return note && LIST_APPEND(&hotspots->arena, hotspots->notes, note);
}

static bool add_function(IncidentHotspots *hotspots, const FunctionShare *row) {
    Arena *arena = &hotspots->arena;
    HotFunction function = {
        .name = fit_text(arena, function_name_shorten(row->location->function).text),
        .object = fit_text(arena, row->location->object),
        .process = fit_text(arena, message_printf("%s:%d", row->process->name, row->process->pid).text),
        .share = MIN(row->share, 1),
    };
    return function.name && function.object && function.process && LIST_APPEND(arena, hotspots->functions, function);
}

/* NULL when memory runs out. */
static json_t *summarize(const HotspotsRun *run, const Incident *incident, int64_t start_us, double share_during) {
    const Cause *culprit = incident_culprit(incident);
    IncidentHotspots hotspots = {
        .event = run->request.event->name,
        .cgroup = culprit->cgroup,
        .service = cause_is_in_no_service(culprit) ? run->request.target->title : culprit->service,
        .delay_seconds = (double)MAX(start_us - incident->start_us, 0) / US_PER_SECOND,
        .seconds = (double)run->recording.duration_ns / NS_PER_SECOND,
        .samples = (int64_t)run->recording.tally.samples,
        .lost = (int64_t)trust_lost_samples(run),
        .margin = trust_margin(run),
        .precise = trust_is_precise(run),
    };
    bool fine = true;
    if (share_during < 0.99) {
        Message note = message_printf("It ended meanwhile: about %s of the samples are from after it.",
                                      format_share(1 - share_during).text);
        fine = add_note(&hotspots, note.text);
    }
    LIST_EACH(note, run->notes)
        fine = fine && add_note(&hotspots, note);
    for (size_t i = 0; i < MIN(run->functions.count, INCIDENT_MAX_FUNCTIONS); i++)
        fine = fine && add_function(&hotspots, &run->functions.items[i]);
    json_t *object = fine ? incident_hotspots_to_json(&hotspots) : NULL;
    arena_done(&hotspots.arena);
    return object;
}

static int hand_in(const char *socket, const Incident *incident, const HotspotsRun *run, Error *error) {
    int64_t start_us = (int64_t)(run->recording.started_wall_ns / NS_PER_US);
    int64_t end_us = start_us + (int64_t)(run->recording.duration_ns / NS_PER_US);
    CLEANUP(connection_close) Connection connection = CONNECTION_CLOSED;
    CLEANUP(findings_done) Findings findings = {0};
    const Incident *latest = NULL;
    int r = connection_open(&connection, socket, error);
    if (r >= 0)
        r = await_verdict(&connection, incident, end_us, &findings, &latest, error);
    if (r < 0)
        return r;
    double share_during = share_within(latest, start_us, end_us);
    if (share_during < LEAST_SHARE_DURING)
        return error_set(error, ENODATA, "it ended too soon, so the samples show what came after it");

    CLEANUP(json_decref) json_t *reply = NULL;
    json_t *parameters = json_pack("{s:I, s:o}", "id", (json_int_t)incident->id, "hotspots",
                                   summarize(run, incident, start_us, share_during));
    return connection_call(&connection, "AttachHotspots", parameters, &reply, error);
}

int culprit_sample(const Invocation *call, const Incident *incident, uint64_t duration_ns, Error *error) {
    const Cause *culprit = incident_culprit(incident);
    Host host;
    Event event;
    CLEANUP(target_done) SampleTarget target = TARGET_MACHINE;
    CLEANUP(hotspots_run_done)
    HotspotsRun run = {.request = {call->socket, &host, &event, &target, duration_ns, .stop_fd = -1}};
    print_notice("sampling %s for the %s of %s", culprit->service, INCIDENT_KIND_NAMES[incident->kind],
                 incident->event);
    int r = host_load(call, &host, error);
    if (r >= 0)
        r = open_culprit(culprit, call->arena, &target, error);
    if (r >= 0)
        r = sample(call, incident, &event, &run, error);
    if (r < 0)
        return r;
    r = hand_in(call->socket, incident, &run, error);
    if (r < 0)
        return r;
    const FunctionShare *first = &run.functions.items[0];
    print_notice("%s has %s of its %s in %s; see 'pmctl why'", culprit->service, format_share(first->share).text,
                 event.name, function_name_shorten(first->location->function).text);
    return 0;
}
