#include "clients/pmctl/commands/hotspots/on-incident.h"

#include <signal.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include "clients/pmctl/commands/hotspots/culprit.h"
#include "clients/pmctl/commands/hotspots/sampling.h"
#include "clients/pmctl/model/findings.h"
#include "clients/pmctl/text/timestamp.h"
#include "common/base/text.h"
#include "common/linux/os.h"

enum {
    /* More than can go on at once. */
    TRIES_REMEMBERED = 64
};

/* The daemon is some seconds behind, so a shorter burst is over before it could be sampled. */
static const double LONG_BURST_SECONDS = 2;

typedef struct Vigil {
    const Invocation *call;
    uint64_t duration_ns;
    int64_t tried_ids[TRIES_REMEMBERED];
    size_t tries;
    Error trouble; /* Why the daemon could not be asked the last time, or empty. */
} Vigil;

/* Better to fail at the start than at the first incident, weeks later. */
static int check_may_sample(const Invocation *call, Error *error) {
    Host host;
    Event clock;
    int r = host_load(call, &host, error);
    if (r >= 0)
        r = host_resolve(&host, "cpu-clock", &clock, error);
    if (r < 0)
        return r;
    const Sampling sampling = {.host = &host, .event = &clock, .target = &TARGET_MACHINE};
    return sampling_measure_rate(&sampling, &(double){0}, error);
}

static bool was_tried(const Vigil *vigil, const Incident *incident) {
    for (size_t i = 0; i < MIN(vigil->tries, TRIES_REMEMBERED); i++)
        if (vigil->tried_ids[i] == incident->id)
            return true;
    return false;
}

static bool is_worth_sampling(const Finding *finding) {
    const Incident *lead = finding->lead;
    if (!lead->ongoing || lead->routine || lead->part_of || lead->hotspots || !incident_culprit(lead))
        return false;
    if (lead->kind == INCIDENT_BURST)
        return incident_seconds(lead) >= LONG_BURST_SECONDS && !finding_hotspots(finding);
    /* What has stopped leaves nothing to sample. */
    return !lead->is_rate || lead->levels.after > lead->levels.before;
}

static int fetch_ongoing(const char *socket, Findings *findings, Error *error) {
    CLEANUP(connection_close) Connection connection = CONNECTION_CLOSED;
    int64_t now_us = (int64_t)(os_wall_ns() / NS_PER_US);
    int r = connection_open(&connection, socket, error);
    if (r >= 0)
        r = findings_fetch(findings, &connection, now_us, now_us + US_PER_DAY, error);
    if (r >= 0 && findings_gather(findings, NULL, NULL) < 0)
        return error_no_memory(error);
    return r;
}

/* A child reads the machine anew, as CPUs come and go, and all that it opens and allocates ends with it. */
static void sample_in_child(const Vigil *vigil, const Incident *incident) {
    pid_t parent = getpid(), child = fork();
    if (child == 0) {
        Error error;
        if (prctl(PR_SET_PDEATHSIG, SIGKILL) < 0 || getppid() != parent)
            _exit(EXIT_FAILURE);
        if (culprit_sample(vigil->call, incident, vigil->duration_ns, &error) < 0)
            print_notice("no functions for the %s of %s in %s: %s", INCIDENT_KIND_NAMES[incident->kind],
                         incident->event, incident_culprit(incident)->service, error.message);
        _exit(EXIT_SUCCESS);
    }
    int status = 0;
    if (child < 0 || TEMP_FAILURE_RETRY(waitpid(child, &status, 0)) < 0)
        print_notice("cannot start the sampling: %s", strerror(errno));
    else if (WIFSIGNALED(status))
        print_notice("the sampling was ended by signal %d", WTERMSIG(status));
}

/* A daemon that is away comes back, so that is said once and waited out. */
static void note_trouble(Vigil *vigil, const Error *trouble) {
    if (text_equal(vigil->trouble.message, trouble->message))
        return;
    if (trouble->message[0])
        print_notice("waiting for the daemon: %s", trouble->message);
    else
        print_notice("the daemon answers again");
    vigil->trouble = *trouble;
}

/* Returns 1 if it has sampled. */
static int look_once(Vigil *vigil, Error *error) {
    CLEANUP(findings_done) Findings findings = {0};
    int r = fetch_ongoing(vigil->call->socket, &findings, error);
    if (r == -EACCES || r == -ENAMETOOLONG)
        return r;
    note_trouble(vigil, r < 0 ? error : &(Error){0});
    LIST_EACH(finding, findings.list) {
        if (!is_worth_sampling(&finding) || was_tried(vigil, finding.lead))
            continue;
        vigil->tried_ids[vigil->tries++ % TRIES_REMEMBERED] = finding.lead->id;
        sample_in_child(vigil, finding.lead);
        return 1;
    }
    return 0;
}

int sample_on_incident(const Invocation *call, uint64_t duration_ns, uint64_t pause_ns, Error *error) {
    Vigil vigil = {.call = call, .duration_ns = duration_ns};
    int r = check_may_sample(call, error);
    if (r < 0)
        return r;
    /* If our parent left it ignored, the kernel would discard the exit status. */
    signal(SIGCHLD, SIG_DFL);
    print_notice("waiting for a step or a long burst");
    while ((r = look_once(&vigil, error)) >= 0)
        os_sleep_ns(r > 0 ? pause_ns : NS_PER_SECOND);
    return r;
}
