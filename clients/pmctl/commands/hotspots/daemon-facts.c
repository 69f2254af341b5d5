#include "clients/pmctl/commands/hotspots/daemon-facts.h"

#include "clients/pmctl/client/connection.h"
#include "clients/pmctl/model/fields.h"
#include "clients/pmctl/text/number.h"
#include "clients/pmctl/text/timestamp.h"
#include "common/base/json.h"
#include "common/base/text.h"

enum {
    /* A daemon that hangs must not hold up the samples. */
    PATIENCE_MS = 500,
    STEPS_IN_A_RUN = 10,
};

static const double NOTICEABLE_LOSS = 0.02;

/* Takes the reference to `parameters`. NULL without an answer. */
static json_t *ask(const char *socket, const char *method, json_t *parameters) {
    CLEANUP(json_decref) json_t *owned = parameters;
    CLEANUP(connection_close) Connection connection = CONNECTION_CLOSED;
    json_t *reply = NULL;
    Error ignored;
    if (connection_open(&connection, socket, &ignored) >= 0 &&
        connection_send(&connection, method, TAKE(owned), false, &ignored) >= 0)
        connection_receive(&connection, PATIENCE_MS, &reply, &ignored);
    return reply;
}

const char *daemon_spelling_of(const char *socket, const char *name, Arena *arena) {
    CLEANUP(json_decref) json_t *status = ask(socket, "Status", json_object());
    FIELD_EACH(event, status, "events")
        if (text_equal(field_text(event, "name"), name) && field_text(event, "spelling")[0])
            return arena_strdup(arena, field_text(event, "spelling"));
    return NULL;
}

static double slice_length(const json_t *slice) {
    return (double)(field_integer(slice, "end_us") - field_integer(slice, "start_us"));
}

static double mean_of_column(const json_t *history, size_t column) {
    double sum = 0, length = 0;
    FIELD_EACH(slice, history, "slices") {
        double value = number_or_nan(json_array_get(json_object_get(slice, "values"), column));
        if (isnan(value))
            continue;
        sum += value * slice_length(slice);
        length += slice_length(slice);
    }
    return length > 0 ? sum / length : NAN;
}

double daemon_recent_rate(const char *socket, const char *event, const char *cgroup) {
    CLEANUP(json_decref)
    json_t *history =
        ask(socket, "History",
            json_pack("{s:[o], s:s, s:I, s:I}", "events", json_text(event), "by", cgroup ? "cgroup" : "machine",
                      "since_us", (json_int_t)US_PER_SECOND, "step_us", (json_int_t)US_PER_SECOND));
    FIELD_EACH(column, history, "columns")
        if (!cgroup || text_equal(field_text(column, "id"), cgroup))
            return mean_of_column(history, column_index);
    return NAN;
}

/* Over the slices that lie within the range. A pause is not our doing, and is left out. */
static double mean_coverage(const json_t *history, const char *event, int64_t start_us, int64_t end_us) {
    double sum = 0, length = 0;
    FIELD_EACH(slice, history, "slices") {
        const char *gap = json_string_value(json_array_get(json_object_get(slice, "gaps"), 0));
        bool is_within = field_integer(slice, "start_us") >= start_us && field_integer(slice, "end_us") <= end_us;
        bool is_paused = gap && text_equal(gap, "paused");
        if (!is_within || is_paused || !text_equal(field_text(slice, "event"), event))
            continue;
        sum += json_number_value(json_array_get(json_object_get(slice, "coverage"), 0)) * slice_length(slice);
        length += slice_length(slice);
    }
    return length > 0 ? sum / length : NAN;
}

Message daemon_coverage_cost(const char *socket, uint64_t started_wall_ns, uint64_t duration_ns) {
    int64_t start_us = (int64_t)(started_wall_ns / NS_PER_US), duration_us = (int64_t)(duration_ns / NS_PER_US);
    int64_t step_us = round_step(duration_us / STEPS_IN_A_RUN),
            from_us = start_us - MAX(duration_us, 2 * US_PER_SECOND);
    CLEANUP(json_decref)
    json_t *history = ask(
        socket, "History",
        json_pack("{s:s, s:I, s:I}", "by", "machine", "start_us", (json_int_t)from_us, "step_us", (json_int_t)step_us));
    Message cost = {0};
    double largest_loss = NOTICEABLE_LOSS;
    int64_t newest_us = INT64_MIN;
    FIELD_EACH(slice, history, "slices")
        newest_us = MAX(newest_us, field_integer(slice, "end_us"));
    /* Each event has one slice that ends last. */
    FIELD_EACH(slice, history, "slices") {
        if (field_integer(slice, "end_us") != newest_us)
            continue;
        const char *event = field_text(slice, "event");
        double before = mean_coverage(history, event, INT64_MIN, start_us);
        double during = mean_coverage(history, event, start_us, start_us + duration_us);
        if (before - during > largest_loss) {
            largest_loss = before - during;
            cost = message_printf("Sampling took a counter from pmud: its coverage of %s fell from %s to %s meanwhile.",
                                  event, format_coverage(before).text, format_coverage(during).text);
        }
    }
    return cost;
}
