#include "clients/pmctl/commands/selftest/attribution-check.h"

#include <math.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include "clients/pmctl/commands/selftest/loops.h"
#include "common/base/text.h"
#include "common/linux/os.h"

/* The child is also charged with its start, its end and the kernel's work for it. */
#define ROOM_FOR_KERNEL 1.1
#define LONGEST_INTERVAL_US 10000000
/* A sample can wait for a multiplexed group's estimate. */
#define PATIENCE_US 5000000
#define BETWEEN_QUERIES_NS (50 * NS_PER_MS)
/* A step that makes one slice of any range. */
#define ALL_TIME_US 10000000000000000

static const char *const WORKLOAD_NAMES[ATTRIBUTED_WORKLOADS] = {"faults", "compute"};

/* It is found by its name, as the daemon may see it under another PID. */
typedef struct Child {
    char name[16];
    json_int_t start_us, end_us; /* By the wall clock. */
} Child;

static json_int_t wall_us(void) {
    return (json_int_t)(os_wall_ns() / NS_PER_US);
}

static json_int_t interval_us(const DaemonWitness *daemon) {
    return json_integer_value(json_object_get(daemon->status, "interval_us"));
}

static const json_t *attribution_field(const DaemonWitness *daemon, const char *key) {
    return json_object_get(json_object_get(daemon->status, "attribution"), key);
}

static const char *why_not_attributed(const DaemonWitness *daemon) {
    const char *detail = json_string_value(attribution_field(daemon, "detail"));
    const char *reason = json_string_value(attribution_field(daemon, "reason"));
    if (daemon->absent)
        return daemon->absent;
    if (!detail || !text_equal(detail, "processes"))
        return reason ? reason : "the daemon does not tell processes apart";
    if (interval_us(daemon) > LONGEST_INTERVAL_US)
        return "the daemon's interval is over 10s, which is too long to wait for";
    return NULL;
}

/* Each workload has its own, or the kernel's work on the page faults would add to the loop's instructions. */
static int run_child(size_t index, Field *field, Child *child, Error *error) {
    text_format(child->name, sizeof(child->name), "selftest%zu-%d", index, (int)getpid() % 100000);
    child->start_us = wall_us();
    pid_t pid = fork();
    if (pid < 0)
        return error_set(error, errno, "cannot start a process: %m");
    if (pid == 0) {
        prctl(PR_SET_NAME, child->name);
        workload_named(WORKLOAD_NAMES[index])->run(field);
        _exit(EXIT_SUCCESS);
    }
    int status = 0;
    if (waitpid(pid, &status, 0) < 0 && errno != ECHILD)
        return error_set(error, errno, "cannot wait for a process: %m");
    child->end_us = wall_us();
    return status == 0 ? 0 : error_set(error, ECANCELED, "the process that was to be attributed was killed");
}

static const json_t *slice_of(const json_t *reply) {
    return json_array_get(json_object_get(reply, "slices"), 0);
}

static json_int_t slice_us(const json_t *reply, const char *key) {
    return json_integer_value(json_object_get(slice_of(reply), key));
}

static const json_t *cell_of(const json_t *reply, const char *key, size_t column) {
    return json_array_get(json_object_get(slice_of(reply), key), column);
}

/* Waits until the history reaches a whole sample past the child's end: after a late sweep, a part of a count is in the
 * next one. */
static int fetch_processes(DaemonWitness *daemon, const char *event, const Child *child, json_t **ret, Error *error) {
    for (;; os_sleep_ns(BETWEEN_QUERIES_NS)) {
        CLEANUP(json_decref) json_t *reply = NULL;
        json_t *query = json_pack("{s:[s], s:s, s:I, s:I}", "events", event, "by", "process", "start_us",
                                  child->start_us - interval_us(daemon), "step_us", (json_int_t)ALL_TIME_US);
        int r = connection_call(&daemon->connection, "History", query, &reply, error);
        if (r < 0)
            return r;
        if (slice_us(reply, "end_us") > child->end_us + interval_us(daemon)) {
            *ret = TAKE(reply);
            return 0;
        }
        if (wall_us() > child->end_us + 2 * interval_us(daemon) + PATIENCE_US)
            return error_set(error, ETIMEDOUT, "the daemon took no sample after the run");
    }
}

static double lifetime_of(const json_t *reply, size_t column) {
    const json_t *lifetime = cell_of(reply, "lifetimes", column);
    return lifetime ? json_number_value(lifetime) : 1;
}

static double count_of(const json_t *reply, size_t column) {
    double seconds = (double)(slice_us(reply, "end_us") - slice_us(reply, "start_us")) / 1e6;
    return json_number_value(cell_of(reply, "values", column)) * seconds * lifetime_of(reply, column);
}

static ChargedCount find_child(const DaemonWitness *daemon, const json_t *reply, const Child *child) {
    const json_t *columns = json_object_get(reply, "columns");
    /* The last column is the rest of the machine. */
    size_t named = MAX(json_array_size(columns), 1) - 1;
    ChargedCount found = {.coverage = 1, .has_gap = json_is_string(cell_of(reply, "gaps", named))};
    if (named >= (size_t)json_integer_value(attribution_field(daemon, "processes")))
        found.unnamed = count_of(reply, named);
    for (size_t column = 0; column < named; column++) {
        const char *id = json_string_value(json_object_get(json_array_get(columns, column), "id"));
        const char *rest = id ? text_after(id, child->name) : NULL;
        if (!rest || rest[0] != ':' || lifetime_of(reply, column) <= 0)
            continue;
        found.count = count_of(reply, column);
        found.coverage = json_number_value(cell_of(reply, "coverage", column)) / lifetime_of(reply, column);
        found.has_gap = json_is_string(cell_of(reply, "gaps", column));
    }
    return found;
}

static Judgement ask_daemon(DaemonWitness *daemon, Arena *arena, const AttributedEvent *wanted, const Child *child) {
    CLEANUP(json_decref) json_t *reply = NULL;
    Error why;
    if (fetch_processes(daemon, wanted->event, child, &reply, &why) < 0)
        return judge_unavailable(keep_reason(arena, why.message));
    return judge_charged(wanted->expected, find_child(daemon, reply, child));
}

typedef struct Fields {
    Field items[ATTRIBUTED_WORKLOADS];
} Fields;

static void fields_done_cleanup(Fields *fields) {
    for (size_t i = 0; i < ATTRIBUTED_WORKLOADS; i++)
        field_done(&fields->items[i]);
}

int attribution_check(DaemonWitness *daemon, Arena *arena, int cpu, AttributionCheck *ret, Error *error) {
    CLEANUP(fields_done) Fields fields = {0};
    daemon_witness_refresh(daemon, arena);
    const char *absent = why_not_attributed(daemon);
    Error why;
    for (size_t i = 0; i < ATTRIBUTED_WORKLOADS; i++) {
        const Workload *workload = workload_named(WORKLOAD_NAMES[i]);
        const Expectation *expectation = &workload->expectations[0];
        if (workload->prepare(&fields.items[i], 0, &why) < 0)
            absent = keep_reason(arena, why.message);
        double steps = (double)fields.items[i].steps;
        const Range per_step = expectation->per_step[RUN_COLD];
        ret->events[i] = (AttributedEvent){.event = expectation->event,
                                           .expected = {per_step.low * steps, per_step.high * steps * ROOM_FOR_KERNEL}};
    }

    Child children[ATTRIBUTED_WORKLOADS] = {0};
    int r = 0;
    for (size_t i = 0; r >= 0 && !absent && i < ATTRIBUTED_WORKLOADS; i++)
        r = run_child(i, &fields.items[i], &children[i], error);
    for (size_t i = 0; r >= 0 && i < ATTRIBUTED_WORKLOADS; i++) {
        AttributedEvent *each = &ret->events[i];
        const char *reason = absent ? absent : daemon_witness_why_not(daemon, each->event, cpu);
        if (!reason && !loops_are_exact && !workload_named(WORKLOAD_NAMES[i])->is_portable)
            reason = NOT_PORTABLE;
        each->charged =
            reason ? judge_unavailable(keep_reason(arena, reason)) : ask_daemon(daemon, arena, each, &children[i]);
    }
    return r;
}
