#include "clients/pmctl/model/daemon-status.h"

#include "clients/pmctl/model/fields.h"
#include "clients/pmctl/text/timestamp.h"
#include "common/base/text.h"
#include "common/events/formula.h"

Scope scope_of(const json_t *object) {
    const char *scope = field_text(object, "scope");
    if (text_equal(scope, "uncore"))
        return SCOPE_UNCORE;
    return text_equal(scope, "cgroup") ? SCOPE_CGROUP : SCOPE_CPU;
}

static SeriesInfo read_event(const json_t *event) {
    const char *state = field_text(event, "state");
    return (SeriesInfo){
        .name = field_text(event, "name"),
        .unit = field_text(event, "unit"),
        .summary = "",
        .state = state,
        .reason = field_text(event, "reason"),
        .scope = scope_of(event),
        .available = !text_equal(state, "unsupported") && !text_equal(state, "denied"),
        .hardware = field_flag(event, "hardware"),
        .snapshot = field_flag(event, "snapshot"),
        .fallback = field_flag(event, "fallback"),
    };
}

static bool is_ratio(const char *text) {
    CLEANUP(arena_done) Arena arena = {0};
    Formula formula;
    Error unused;
    return formula_parse(&arena, text, &formula, &unused) >= 0 && formula_is_ratio(&formula);
}

static SeriesInfo read_metric(const json_t *metric) {
    bool available = field_flag(metric, "available");
    return (SeriesInfo){
        .name = field_text(metric, "name"),
        .unit = field_text(metric, "unit"),
        .formula = field_text(metric, "formula"),
        .summary = field_text(metric, "summary"),
        .state = available ? "derived" : "unavailable",
        .reason = field_text(metric, "reason"),
        .scope = scope_of(metric),
        .available = available,
        .has_range = scope_of(metric) != SCOPE_UNCORE && is_ratio(field_text(metric, "formula")),
    };
}

static CountedCpu read_place(const json_t *cpu) {
    return (CountedCpu){
        .cpu = (int)field_integer(cpu, "cpu"),
        .socket = (int)field_integer(cpu, "socket"),
        .core = (int)field_integer(cpu, "core"),
        .node = (int)field_integer(cpu, "node"),
        .l3 = (int)field_integer(cpu, "l3"),
        .online = field_flag(cpu, "online"),
    };
}

static bool read_lists(DaemonStatus *status) {
    bool ok = true;
    FIELD_EACH(notice, status->reply, "notices")
        ok = ok && (!json_is_string(notice) || LIST_APPEND(&status->arena, status->notices, json_string_value(notice)));
    FIELD_EACH(cpu, status->reply, "cpus")
        ok = ok && LIST_APPEND(&status->arena, status->cpus, read_place(cpu));
    FIELD_EACH(event, status->reply, "events")
        ok = ok && LIST_APPEND(&status->arena, status->series, read_event(event));
    FIELD_EACH(metric, status->reply, "metrics")
        ok = ok && LIST_APPEND(&status->arena, status->series, read_metric(metric));
    return ok;
}

static int parse_status(DaemonStatus *status, json_t *reply, Error *error) {
    const json_t *machine = json_object_get(reply, "machine");
    int64_t now_us = field_integer(reply, "now_us");
    int64_t oldest_us = field_integer(json_object_get(reply, "history"), "oldest_us");
    CLEANUP(daemon_status_done)
    DaemonStatus parsed = {
        .reply = json_incref(reply),
        .hostname = field_text(machine, "hostname"),
        .cpu_name = field_text(machine, field_text(machine, "cpu_name")[0] ? "cpu_name" : "cpu_model"),
        .file = field_text_or_null(reply, "file"),
        .pid = field_integer(reply, "pid"),
        .now_us = now_us,
        .started_us = field_integer(reply, "started_us"),
        .settled_us = field_integer(json_object_get(reply, "history"), "settled_us"),
        .oldest_us = oldest_us != 0 ? oldest_us : now_us,
        .interval_us = field_integer(reply, "interval_us"),
        .paused = field_flag(reply, "paused"),
    };
    if (parsed.interval_us <= 0 || !json_is_integer(json_object_get(reply, "now_us")))
        return error_set(error, EBADMSG, "the answer on the socket is not pmud's status");
    if (!read_lists(&parsed))
        return error_no_memory(error);

    /* The cleanup then frees the old one. */
    DaemonStatus old = *status;
    *status = parsed;
    parsed = old;
    return 0;
}

int daemon_status_ask(DaemonStatus *status, Connection *connection, Error *error) {
    CLEANUP(json_decref) json_t *reply = NULL;
    int r = connection_call(connection, "Status", json_object(), &reply, error);
    return r < 0 ? r : parse_status(status, reply, error);
}

int daemon_status_fetch(DaemonStatus *status, Connection *connection, const char *path, Error *error) {
    int r = connection_open(connection, path, error);
    return r < 0 ? r : daemon_status_ask(status, connection, error);
}

static bool is_listed(const DaemonStatus *status, const SeriesInfo *past) {
    LIST_EACH(series, status->series)
        if (series.scope == past->scope && text_equal(series.name, past->name))
            return true;
    return false;
}

int daemon_status_add_past(DaemonStatus *status, bool as_available) {
    FIELD_EACH(item, json_object_get(status->reply, "history"), "past") {
        const SeriesInfo past = {
            .name = field_text(item, "name"),
            .unit = field_text(item, "unit"),
            .formula = field_text_or_null(item, "formula"),
            .summary = "",
            .state = "no longer counted",
            .reason = "'pmctl history' has its past, and 'sudo pmctl add' counts it again",
            .scope = scope_of(item),
            .available = as_available,
            .snapshot = field_flag(item, "snapshot"),
        };
        if (!is_listed(status, &past) && !LIST_APPEND(&status->arena, status->series, past))
            return -ENOMEM;
    }
    return 0;
}

static int64_t step_on_disk_at(const DaemonStatus *status, int64_t time_us) {
    const json_t *disk = json_object_get(json_object_get(status->reply, "history"), "disk");
    FIELD_EACH(stretch, disk, "samples")
        if (time_us >= field_integer(stretch, "start_us") && time_us <= field_integer(stretch, "end_us"))
            return status->interval_us;
    bool has_seconds = json_is_integer(json_object_get(disk, "seconds_from_us")) &&
                       MAX(time_us, status->oldest_us) >= field_integer(disk, "seconds_from_us");
    return has_seconds ? MAX(status->interval_us, US_PER_SECOND) : INT64_MAX;
}

int64_t kept_step_at(const DaemonStatus *status, int64_t time_us) {
    int64_t step_us = status->interval_us;
    FIELD_EACH(tier, json_object_get(status->reply, "history"), "tiers") {
        step_us = MAX(step_us, field_integer(tier, "step_us"));
        if (status->now_us - MAX(time_us, status->oldest_us) <= field_integer(tier, "retention_us"))
            break;
    }
    return MIN(step_us, step_on_disk_at(status, time_us));
}

void daemon_status_done(DaemonStatus *status) {
    json_decref(status->reply);
    arena_done(&status->arena);
    *status = (DaemonStatus){0};
}

static bool is_first_of_its_socket(const DaemonStatus *status, size_t index) {
    for (size_t i = 0; i < index; i++)
        if (status->cpus.items[i].socket == status->cpus.items[index].socket)
            return false;
    return true;
}

void describe_topology(const DaemonStatus *status, Buffer *buffer) {
    size_t online = 0, sockets = 0;
    for (size_t i = 0; i < status->cpus.count; i++) {
        if (is_first_of_its_socket(status, i))
            sockets++;
        if (status->cpus.items[i].online)
            online++;
    }
    buffer_printf(buffer, "%zu CPU%s", online, online == 1 ? "" : "s");
    if (online < status->cpus.count)
        buffer_printf(buffer, " and %zu offline", status->cpus.count - online);
    if (sockets > 1)
        buffer_printf(buffer, ", %zu sockets", sockets);
    if (field_flag(json_object_get(status->reply, "machine"), "guest"))
        buffer_puts(buffer, ", virtual machine");
}

Quantity format_series_value(const SeriesInfo *series, double value) {
    return series_is_rate(series) ? format_rate(value, series->unit) : format_metric(value, series->unit);
}

void series_append_unit(const SeriesInfo *series, Buffer *buffer) {
    if (series_is_rate(series) && unit_is_time(series->unit)) {
        buffer_puts(buffer, " of a CPU");
        return;
    }
    /* These rates are spelled as the metrics that are made of them. */
    if (series_is_rate(series) && (text_equal(series->unit, "Joules") || text_equal(series->unit, "bytes"))) {
        buffer_puts(buffer, text_equal(series->unit, "Joules") ? " W" : " B/s");
        return;
    }
    if (series->unit[0] && !text_equal(series->unit, "%"))
        buffer_printf(buffer, "%s%s", series->unit[0] == '/' ? "" : " ", series->unit);
    if (series_is_rate(series))
        buffer_puts(buffer, "/s");
}

Message describe_attribution(const json_t *attribution) {
    const char *mode = field_text(attribution, "mode"), *detail = field_text(attribution, "detail");
    if (text_equal(mode, "off"))
        return message_printf("not attributed, as %s", field_text(attribution, "reason"));
    if (text_equal(mode, "perf"))
        return message_printf("mode perf: those of [cgroups], on counters of their own, as %s",
                              field_text(attribution, "reason"));
    Message what = message_printf("nothing for now");
    if (text_equal(detail, DETAIL_NAMES[DETAIL_PROCESSES]))
        what = message_printf("cgroups and the top %lld processes", field_integer(attribution, "processes"));
    else if (text_equal(detail, DETAIL_NAMES[DETAIL_CGROUPS]))
        what = message_printf("cgroups only");
    return message_printf("mode bpf: %s; %.2f us a context switch, %.2f%% of all CPUs (at most %g%%)", what.text,
                          field_number(attribution, "switch_us"), 100 * field_number(attribution, "overhead"),
                          100 * field_number(attribution, "max_overhead"));
}
