#include <grp.h>
#include <inttypes.h>
#include <pwd.h>
#include <sys/resource.h>
#include <sys/stat.h>

#include "clients/pmctl/commands/doctor/diagnosis.h"
#include "clients/pmctl/model/daemon-status.h"
#include "clients/pmctl/model/fields.h"
#include "common/base/text.h"
#include "common/linux/descriptor-shares.h"
#include "common/linux/os.h"

/* The hard limit of the daemon, or without one of this process, which a daemon started from here would inherit. */
static uint64_t hard_descriptor_limit(const json_t *status, bool *ret_is_daemons) {
    char path[64], limits[4096];
    text_format(path, sizeof(path), "/proc/%lld/limits", json_integer_value(json_object_get(status, "pid")));
    char *line = status && os_read_file(path, limits, sizeof(limits)) > 0 ? strstr(limits, "Max open files") : NULL;
    *ret_is_daemons = line != NULL;
    if (line) {
        strtoull(line + strlen("Max open files"), &line, 10);
        return strtoull(line, NULL, 10);
    }
    struct rlimit own = {RLIM_INFINITY, RLIM_INFINITY};
    getrlimit(RLIMIT_NOFILE, &own);
    return own.rlim_max;
}

static uint64_t default_profile_descriptors(const Host *host) {
    /* Attribution adds a clock to the software group, and one to the hardware group. */
    uint64_t events = host->machine.has_core_pmu ? 2 : 1;
    LIST_EACH(item, catalog_profile(&host->catalog, "default")->events)
        events += item.spellings.count;
    return events * cpu_list_count(&host->online);
}

static void check_descriptors(Diagnosis *diagnosis) {
    bool is_daemons;
    uint64_t limit = hard_descriptor_limit(diagnosis->status, &is_daemons);
    const json_t *held = json_object_get(json_object_get(diagnosis->status, "cost"), "counter_descriptors");
    uint64_t counters = is_daemons ? (uint64_t)json_integer_value(held) : default_profile_descriptors(&diagnosis->host);
    DescriptorShares shares = descriptor_shares_for(counters, limit),
                     ample = descriptor_shares_for(counters, UINT64_MAX);
    uint64_t reserve = descriptor_shares_reserve(&shares);
    Severity severity = SEVERITY_OK;
    if (counters + reserve > limit)
        severity = SEVERITY_PROBLEM;
    else if (shares.http_clients < ample.http_clients / 4)
        severity = SEVERITY_NOTE;
    diagnosis_add(diagnosis, "descriptors", severity,
                  "%s %" PRIu64 " for counters and keeps %" PRIu64
                  " for clients and itself; the hard limit %s is %" PRIu64 ".",
                  is_daemons ? "The daemon needs" : "With the default profile, the daemon needs", counters, reserve,
                  is_daemons ? "of its process" : "here", limit);
    if (severity != SEVERITY_OK)
        diagnosis_fix(diagnosis,
                      "Set LimitNOFILE=524288 in the unit, or start it as:\nsudo prlimit --nofile=524288 pmud");
}

static bool is_listed_in(const struct group *group, const char *user) {
    for (char **member = group->gr_mem; *member; member++)
        if (text_equal(*member, user))
            return true;
    return false;
}

static void report_socket_denial(Diagnosis *diagnosis) {
    struct stat file;
    if (stat(diagnosis->socket, &file) < 0) {
        diagnosis_add(diagnosis, "socket", SEVERITY_PROBLEM, "This user may not enter the directory of %s.",
                      diagnosis->socket);
        diagnosis_fix(diagnosis, "Use sudo, or give that directory the mode 0755.");
        return;
    }
    const struct passwd *user = getpwuid(geteuid());
    const struct group *group = getgrgid(file.st_gid);
    diagnosis_add(diagnosis, "socket", SEVERITY_PROBLEM,
                  "%s has mode %04o and group %s, and this user may not connect.", diagnosis->socket,
                  file.st_mode & 0777, group ? group->gr_name : "without a name");
    /* Joining root's or nobody's group would grant far more than the socket. */
    if (!user || !group || !text_equal(group->gr_name, "pmud") || !(file.st_mode & S_IWGRP))
        diagnosis_fix(diagnosis,
                      "Use sudo. The installed service gives its socket to the group pmud, which users can join.");
    else if (is_listed_in(group, user->pw_name))
        diagnosis_fix(diagnosis, "You joined the group after this session began. Log in again, or run:\nnewgrp pmud");
    else
        diagnosis_fix(diagnosis, "Join the group, then log in again:\nsudo usermod -aG pmud %s", user->pw_name);
}

static void check_socket(Diagnosis *diagnosis) {
    if (diagnosis->status) {
        diagnosis_add(diagnosis, "socket", SEVERITY_OK, "The daemon (pid %lld) answers at %s.",
                      json_integer_value(json_object_get(diagnosis->status, "pid")), diagnosis->socket);
    } else if (diagnosis->socket_failure == -EACCES) {
        report_socket_denial(diagnosis);
    } else if (diagnosis->socket_failure == -ENOENT || diagnosis->socket_failure == -ECONNREFUSED) {
        diagnosis_add(
            diagnosis, "socket", SEVERITY_NOTE, "No daemon runs at %s%s.", diagnosis->socket,
            diagnosis->socket_failure == -ENOENT ? "" : ": the file is left over, and the next daemon replaces it");
        diagnosis_fix(diagnosis, "Name its socket with --socket, or start it:\nsudo systemctl enable --now pmud");
    } else {
        diagnosis_add(diagnosis, "socket", SEVERITY_PROBLEM, "%s", diagnosis->socket_error.message);
        diagnosis_fix(diagnosis,
                      "Read its log, and restart it:\njournalctl -u pmud -n 20; sudo systemctl restart pmud");
    }
}

static void check_events_in_state(Diagnosis *diagnosis, const char *state, Severity severity, const char *fix) {
    CLEANUP(buffer_done) Buffer names = {0};
    StringList named = {0};
    const json_t *events = json_object_get(diagnosis->status, "events");
    for (size_t i = 0; i < json_array_size(events); i++) {
        const char *name = NULL, *its_state = NULL;
        if (json_unpack(json_array_get(events, i), "{s:s, s:s}", "name", &name, "state", &its_state) < 0 ||
            !text_equal(its_state, state))
            continue;
        /* An event is there twice when it is also counted per cgroup. */
        if (string_list_contains(&named, name))
            continue;
        diagnosis->out_of_memory |= !LIST_APPEND(diagnosis->host.arena, named, name);
        buffer_printf(&names, "%s%s", names.length > 0 ? ", " : "", name);
    }
    diagnosis->out_of_memory |= names.failed;
    if (names.length == 0)
        return;
    diagnosis_add(diagnosis, "daemon", severity, "These events are %s: %s.", state, buffer_text(&names));
    diagnosis_fix(diagnosis, "%s", fix);
}

static void check_state(Diagnosis *diagnosis) {
    const char *reload_error = json_string_value(json_object_get(diagnosis->status, "reload_error"));
    if (json_is_true(json_object_get(diagnosis->status, "paused"))) {
        diagnosis_add(diagnosis, "daemon", SEVERITY_PROBLEM, "It is paused, and counts nothing.");
        diagnosis_fix(diagnosis, "sudo pmctl resume");
    }
    if (reload_error) {
        diagnosis_add(diagnosis, "daemon", SEVERITY_PROBLEM, "The last reload failed: %s", reload_error);
        diagnosis_fix(diagnosis, "Correct the file, then run:\nsudo pmctl reload");
    }
    check_events_in_state(diagnosis, "denied", SEVERITY_PROBLEM,
                          "'pmctl status' names the privilege that the daemon lacks.");
    check_events_in_state(diagnosis, "starved", SEVERITY_PROBLEM,
                          "Stop the rivals that pin counters, or write smaller groups. It recovers by itself.");
    check_events_in_state(diagnosis, "multiplexed", SEVERITY_NOTE,
                          "Their values are estimates. For exact ones, count fewer; 'pmud --check' shows the plan.");
    check_events_in_state(diagnosis, "unsupported", SEVERITY_NOTE,
                          "'pmctl status' gives each reason, and 'pmctl list' shows what works here.");
}

static void check_attribution_cost(Diagnosis *diagnosis) {
    const json_t *attribution = json_object_get(diagnosis->status, "attribution");
    if (!json_is_object(attribution))
        return;
    bool is_by_bpf = text_equal(field_text(attribution, "mode"), "bpf");
    bool has_backed_off = is_by_bpf && field_text(attribution, "reason")[0];
    Message said = describe_attribution(attribution);
    diagnosis_add(diagnosis, "attribution", is_by_bpf && !has_backed_off ? SEVERITY_OK : SEVERITY_NOTE, "%s",
                  said.text);
    if (has_backed_off)
        diagnosis_fix(diagnosis, "Count fewer events, or raise max_overhead under [attribution] in pmud.conf.");
}

/* Such as a glob that matches nothing. Only the daemon knows what it sees of the hierarchy. */
static void pass_on_cgroup_notices(Diagnosis *diagnosis) {
    const char *reason = field_text(json_object_get(diagnosis->status, "attribution"), "reason");
    FIELD_EACH(notice, diagnosis->status, "notices") {
        const char *text = json_string_value(notice);
        if (text && strstr(text, "cgroup") && !(reason[0] && strstr(text, reason)))
            diagnosis_add(diagnosis, "cgroups", SEVERITY_NOTE, "The daemon says: %s.", text);
    }
}

void diagnose_daemon(Diagnosis *diagnosis) {
    check_descriptors(diagnosis);
    check_socket(diagnosis);
    if (diagnosis->status)
        check_state(diagnosis);
    check_attribution_cost(diagnosis);
    pass_on_cgroup_notices(diagnosis);
}
