#include "clients/pmctl/cli/commands.h"
#include "clients/pmctl/model/daemon-status.h"
#include "clients/pmctl/model/fields.h"
#include "clients/pmctl/text/footnotes.h"
#include "clients/pmctl/text/number.h"
#include "clients/pmctl/text/table.h"
#include "clients/pmctl/text/timestamp.h"
#include "common/base/text.h"

enum {
    LABEL_WIDTH = 10
};

typedef struct Footnotes {
    Arena *arena;
    StringList texts;
} Footnotes;

static void add_state_cell(Table *table, const char *state, const char *reason, Footnotes *notes) {
    /* A metric's reason is that of an event, with the event's name in front. */
    LIST_EACH(earlier, notes->texts)
        if (text_ends_with(reason, earlier))
            reason = earlier;
    char mark[FOOTNOTE_MARK_SIZE];
    if (footnote_mark(notes->arena, &notes->texts, reason[0] ? reason : NULL, mark) < 0)
        table->failed = true;
    table_cell(table, "%s%s", state, mark);
}

static void print_daemon(const DaemonStatus *status) {
    const json_t *reply = status->reply, *machine = json_object_get(reply, "machine");
    CLEANUP(buffer_done) Buffer topology = {0};
    describe_topology(status, &topology);
    if (status->file)
        print_field(stdout, LABEL_WIDTH, "File", "of pmud %s, up to %s", field_text(reply, "version"),
                    format_moment(status->now_us).text);
    else
        print_field(stdout, LABEL_WIDTH, "Daemon", "pmud %s, pid %jd, up %s", field_text(reply, "version"),
                    (intmax_t)status->pid, format_span(status->now_us - status->started_us).text);
    print_field(stdout, LABEL_WIDTH, "Machine", "%s, Linux %s, %s", status->hostname, field_text(machine, "kernel"),
                buffer_text(&topology));
    const char *model = field_text(machine, "cpu_model");
    if (strstr(status->cpu_name, model))
        print_field(stdout, LABEL_WIDTH, "CPU", "%s", status->cpu_name);
    else
        print_field(stdout, LABEL_WIDTH, "CPU", "%s (%s)", status->cpu_name, model);

    int64_t until_us = field_integer(reply, "paused_until_us");
    if (!status->paused)
        print_field(stdout, LABEL_WIDTH, "Sampling", "every %s%s", format_span(status->interval_us).text,
                    field_flag(reply, "auto_interval") ? " (auto)" : "");
    else if (until_us > 0)
        print_field(stdout, LABEL_WIDTH, "Sampling", "paused until %s, or 'pmctl resume'",
                    format_moment(until_us).text);
    else
        print_field(stdout, LABEL_WIDTH, "Sampling", "paused until another client is done, or 'pmctl resume'");
}

static void print_cost(const json_t *cost) {
    print_field(stdout, LABEL_WIDTH, "Cost", "%.0f us a sweep, %s of one CPU; %s resident; %.1f s of CPU so far",
                field_number(cost, "sweep_us"), format_share(field_number(cost, "overhead")).text,
                format_size((uint64_t)field_integer(cost, "resident_bytes")).text, field_number(cost, "cpu_seconds"));
    print_field(stdout, LABEL_WIDTH, "Counters", "%lld open, %lld reopens, %lld missed ticks",
                field_integer(cost, "counter_descriptors"), field_integer(cost, "reopens"),
                field_integer(cost, "missed_ticks"));
}

/* Whether another tier has the same steps for longer, as when the samples are themselves a second apart. */
static bool is_outdone(const json_t *history, const json_t *tier) {
    bool is_later = false;
    FIELD_EACH(other, history, "tiers") {
        int64_t longer_by_us = field_integer(other, "retention_us") - field_integer(tier, "retention_us");
        if (field_integer(other, "step_us") == field_integer(tier, "step_us") &&
            (longer_by_us > 0 || (longer_by_us == 0 && is_later)))
            return true;
        is_later |= other == tier;
    }
    return false;
}

static void print_disk(const DaemonStatus *status) {
    const json_t *disk = json_object_get(json_object_get(status->reply, "history"), "disk");
    if (json_is_null(disk))
        print_field(stdout, LABEL_WIDTH, "On disk", "nothing, so a restart loses history; set history_dir to keep it");
    if (!json_is_object(disk))
        return;
    Message size = message_printf("%s", format_size((uint64_t)field_integer(disk, "bytes")).text);
    if (!status->file)
        size = message_printf("%s of %s, for up to %lld days", size.text,
                              format_size((uint64_t)field_integer(disk, "limit_bytes")).text,
                              field_integer(disk, "retention_us") / US_PER_DAY);
    print_field(stdout, LABEL_WIDTH, "On disk", "%s: %s", field_text(disk, "path"), size.text);
    if (json_is_integer(json_object_get(disk, "oldest_us")))
        print_field(stdout, LABEL_WIDTH, "", "from %s on, with seconds from %s on",
                    format_moment(field_integer(disk, "oldest_us")).text,
                    format_moment(field_integer(disk, "seconds_from_us")).text);
}

static void print_history(const DaemonStatus *status) {
    const json_t *history = json_object_get(status->reply, "history");
    CLEANUP(buffer_done) Buffer tiers = {0};
    bool shortened = false;
    FIELD_EACH(tier, history, "tiers") {
        int64_t retention_us = field_integer(tier, "retention_us"), wanted_us = field_integer(tier, "wanted_us");
        shortened |= retention_us < wanted_us;
        if (is_outdone(history, tier))
            continue;
        buffer_printf(&tiers, "%s%s steps for %s", tiers.length > 0 ? ", " : "",
                      format_span(field_integer(tier, "step_us")).text, format_span(retention_us).text);
        if (retention_us < wanted_us)
            buffer_printf(&tiers, " (not %s)", format_span(wanted_us).text);
    }
    print_field(stdout, LABEL_WIDTH, "History", "%s", buffer_text(&tiers));
    print_field(stdout, LABEL_WIDTH, "", "from %s on; %s of %s%s", format_moment(status->oldest_us).text,
                format_size((uint64_t)field_integer(history, "bytes")).text,
                format_size((uint64_t)field_integer(history, "limit_bytes")).text,
                shortened ? "; shortened to fit: raise history_memory to keep more" : "");
}

static void print_attribution(const json_t *attribution) {
    if (!json_is_object(attribution))
        return;
    Message said = describe_attribution(attribution);
    print_field(stdout, LABEL_WIDTH, "Who", "%s", said.text);
}

static void print_cgroups(const json_t *cgroups) {
    if (!json_is_object(cgroups))
        return;
    const char *reason = field_text(cgroups, "reason");
    print_field(stdout, LABEL_WIDTH, "Cgroups", "%lld counted, %lld left out (max = %lld)%s%s",
                field_integer(cgroups, "counted"), field_integer(cgroups, "left_out"), field_integer(cgroups, "max"),
                reason[0] ? ": " : "", reason);
}

static void print_summary(const DaemonStatus *status) {
    print_daemon(status);
    print_cost(json_object_get(status->reply, "cost"));
    if (!status->file)
        print_history(status);
    print_disk(status);
    print_attribution(json_object_get(status->reply, "attribution"));
    print_cgroups(json_object_get(status->reply, "cgroups"));
    const char *reload_error = field_text_or_null(status->reply, "reload_error");
    if (reload_error)
        print_field(stdout, LABEL_WIDTH, "Reload", "failed, the old configuration still runs: %s", reload_error);
    FIELD_EACH(addition, status->reply, "additions")
        print_field(stdout, LABEL_WIDTH, "Added", "%s, until %s", field_text(addition, "name"),
                    format_moment(field_integer(addition, "until_us")).text);
    LIST_EACH(notice, status->notices)
        print_field(stdout, LABEL_WIDTH, "Note", "%s", notice);
}

static bool is_fallback(const DaemonStatus *status, const char *name) {
    LIST_EACH(series, status->series)
        if (series.fallback && text_equal(series.name, name))
            return true;
    return false;
}

static void add_group_rows(Table *table, const DaemonStatus *status, const json_t *group, Footnotes *notes) {
    static const char *const places[] = {[SCOPE_CPU] = "CPUs", [SCOPE_UNCORE] = "domains", [SCOPE_CGROUP] = "places"};
    table_text(table, field_text(group, "name"));
    add_state_cell(table, field_text(group, "state"), field_text(group, "reason"), notes);
    table_text(table, format_coverage(field_number(group, "coverage")).text);
    if (field_integer(group, "places") == 0)
        table_text(table, NULL);
    else
        table_cell(table, "%s%s%son %lld of %lld %s", scope_of(group) == SCOPE_CGROUP ? "per cgroup, " : "",
                   field_flag(group, "pinned") ? "pinned, " : "", field_flag(group, "exclusive") ? "exclusive, " : "",
                   field_integer(group, "counting_places"), field_integer(group, "places"), places[scope_of(group)]);

    FIELD_EACH(member, group, "events") {
        const char *name = field_text(member, "event");
        table_cell(table, "  %s", name);
        add_state_cell(table, field_text(member, "state"), field_text(member, "reason"), notes);
        table_text(table, NULL);
        table_cell(table, "%s%s", field_text(member, "encoding"), is_fallback(status, name) ? " (fallback)" : "");
    }
}

static bool is_in_a_group(const DaemonStatus *status, const SeriesInfo *event) {
    FIELD_EACH(group, status->reply, "groups")
        FIELD_EACH(member, group, "events")
            if (scope_of(group) == event->scope && text_equal(field_text(member, "event"), event->name))
                return true;
    return false;
}

/* With BPF, cgroups have the machine's events and metrics, which need not be listed twice. */
static bool mirrors_machine(const DaemonStatus *status, const SeriesInfo *series) {
    const char *mode = field_text(json_object_get(status->reply, "attribution"), "mode");
    return series->scope == SCOPE_CGROUP && text_equal(mode, "bpf");
}

static int print_groups(const DaemonStatus *status, Footnotes *notes, Error *error) {
    CLEANUP(table_done) Table table = {0};
    table_column(&table, "GROUP, EVENT", ALIGN_LEFT);
    table_column(&table, "STATE", ALIGN_LEFT);
    table_column(&table, "COVERAGE", ALIGN_RIGHT);
    table_column(&table, "WHERE, ENCODING", ALIGN_LEFT);
    FIELD_EACH(group, status->reply, "groups")
        add_group_rows(&table, status, group, notes);
    LIST_EACH(series, status->series) {
        if (series.formula || is_in_a_group(status, &series) || mirrors_machine(status, &series))
            continue;
        table_text(&table, series.name);
        add_state_cell(&table, series.state, series.reason, notes);
        table_text(&table, "-");
        table_text(&table, series.scope == SCOPE_CGROUP ? "per cgroup, in no group" : "in no group");
    }
    putchar('\n');
    return table_print(&table, stdout, error);
}

static int print_metrics(const DaemonStatus *status, Footnotes *notes, Error *error) {
    CLEANUP(table_done) Table table = {0};
    table_column(&table, "METRIC", ALIGN_LEFT);
    table_column(&table, "STATE", ALIGN_LEFT);
    table_column(&table, "FORMULA", ALIGN_LEFT);
    LIST_EACH(series, status->series) {
        if (!series.formula || mirrors_machine(status, &series))
            continue;
        table_cell(&table, "%s%s", series.name, series.scope == SCOPE_CGROUP ? " (per cgroup)" : "");
        add_state_cell(&table, series.available ? "available" : "unavailable", series.reason, notes);
        table_text(&table, series.formula);
    }
    if (table.cells.count > table.columns.count)
        putchar('\n');
    return table_print(&table, stdout, error);
}

static int run_status(const Invocation *call, Error *error) {
    CLEANUP(connection_close) Connection connection = CONNECTION_CLOSED;
    CLEANUP(daemon_status_done) DaemonStatus status = {0};
    int r = daemon_status_fetch(&status, &connection, call->socket, error);
    if (r < 0)
        return r;
    if (option_given(call, "json"))
        return print_json(stdout, json_incref(status.reply), error);

    Footnotes notes = {.arena = call->arena};
    print_summary(&status);
    r = print_groups(&status, &notes, error);
    if (r >= 0)
        r = print_metrics(&status, &notes, error);
    footnotes_print(&notes.texts);
    return r;
}

const Command command_status = {
    .name = "status",
    .summary = "Show what is counted, what is not and why, and the cost",
    .usage = "[--json]",
    .description = "Shows each group and event with its state, coverage and encoding, the reason for\n"
                   "whatever does not count, how far back the history reaches, and what pmud costs.",
    .options = (const Option[]){OPTION_JSON, {0}},
    .reads_files = true,
    .run = run_status,
};
