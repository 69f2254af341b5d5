#include "clients/pmctl/cli/commands.h"
#include "clients/pmctl/client/connection.h"
#include "clients/pmctl/commands/doctor/diagnosis.h"
#include "common/base/text.h"

enum {
    INDENT = 23
};

static const char *const SEVERITY_NAMES[] = {"ok", "note", "problem"};

/* A fix is advice, perhaps with a command on a second line. That line is never folded, so that it can be pasted. */
static void print_fix(const char *fix) {
    size_t advice = strcspn(fix, "\n");
    print_field(stdout, INDENT, "         fix:", "%.*s", (int)advice, fix);
    if (fix[advice])
        print_line(stdout, "%*s  %s", INDENT, "", fix + advice + 1);
}

static size_t count_problems(const Diagnosis *diagnosis) {
    size_t problems = 0;
    LIST_EACH(finding, diagnosis->findings)
        problems += finding.severity == SEVERITY_PROBLEM;
    return problems;
}

static void print_as_text(const Diagnosis *diagnosis) {
    LIST_EACH(finding, diagnosis->findings) {
        char label[INDENT];
        text_format(label, sizeof(label), "%-8s %s",
                    finding.severity == SEVERITY_PROBLEM ? "PROBLEM" : SEVERITY_NAMES[finding.severity], finding.check);
        print_field(stdout, INDENT, label, "%s", finding.text);
        if (finding.fix)
            print_fix(finding.fix);
    }
    size_t problems = count_problems(diagnosis);
    if (problems == 0)
        puts("\nNothing stops counting here. 'pmctl selftest' checks that the counts are true.");
    else
        printf("\n%zu problem%s. Nothing was changed.\n", problems, problems == 1 ? "" : "s");
}

static json_t *diagnosis_json(const Diagnosis *diagnosis) {
    CLEANUP(json_decref) json_t *findings = json_array();
    LIST_EACH(finding, diagnosis->findings)
        if (json_array_append_new(findings, json_pack("{s:s, s:s, s:o, s:o}", "check", finding.check, "severity",
                                                      SEVERITY_NAMES[finding.severity], "finding",
                                                      json_text(finding.text), "fix", json_text(finding.fix))) < 0)
            return NULL;
    return json_pack("{s:I, s:O}", "problems", (json_int_t)count_problems(diagnosis), "findings", findings);
}

static int run_doctor(const Invocation *call, Error *error) {
    Diagnosis diagnosis = {.socket = call->socket};
    int r = host_load(call, &diagnosis.host, error);
    if (r < 0)
        return r;
    CLEANUP(json_decref) json_t *status = NULL;
    diagnosis.socket_failure = daemon_call(call->socket, "Status", json_object(), &status, &diagnosis.socket_error);
    diagnosis.status = status;

    bool may_open = diagnose_permission(&diagnosis);
    diagnose_container(&diagnosis);
    diagnose_counters(&diagnosis, may_open);
    diagnose_sharing(&diagnosis, may_open);
    diagnose_daemon(&diagnosis);
    if (diagnosis.out_of_memory)
        return error_no_memory(error);
    if (option_given(call, "json"))
        r = print_json(stdout, diagnosis_json(&diagnosis), error);
    else
        print_as_text(&diagnosis);
    return r < 0 ? r : count_problems(&diagnosis) > 0;
}

const Command command_doctor = {
    .name = "doctor",
    .summary = "What stops counting here, and the fix",
    .usage = "[--json]",
    .description = "Checks permissions, the PMU, its other users, the descriptor limit and the\n"
                   "daemon, and gives the fix for each finding. It judges the user who runs it,\n"
                   "changes nothing, and needs no daemon. Exits 1 when it finds a problem.",
    .options = (const Option[]){OPTION_TABLES, OPTION_JSON, {0}},
    .run = run_doctor,
};
