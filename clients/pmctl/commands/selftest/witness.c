#include "clients/pmctl/commands/selftest/witness.h"

#include "common/base/text.h"
#include "common/linux/os.h"

enum {
    TIMED_READS = 501
};

const char *keep_reason(Arena *arena, const char *reason) {
    const char *copy = arena_strdup(arena, reason);
    return copy ? copy : "out of memory";
}

int own_counter_open(const Host *host, const char *spelling, int cpu, OwnCounter *ret, Error *error) {
    Event event;
    int r = host_resolve(host, spelling, &event, error);
    if (r < 0)
        return r;
    int core_type = event.kind == PMU_CORE ? machine_core_type_of(&host->machine, cpu) : 0;
    if (core_type < 0)
        return error_set(error, core_type, "cannot tell the core type of CPU %d: %m", cpu);
    const EventCode *code = &event.codes.items[core_type];
    *ret = (OwnCounter){.fd = -1, .scale = code->scale, .absent = code->missing};
    if (code->missing)
        return 0;

    GroupRequest request = {.target = TARGET_TASK, .cpu = cpu, .count = 1, .events = {code->encoding}};
    request.events[0].exclusions |= EXCLUDE_KERNEL | EXCLUDE_HYPERVISOR;
    size_t failed;
    r = counter_group_open(&request, &ret->fd, &failed);
    if (r < 0) {
        Message why = describe_open_failure(&host->machine, &host->privilege, event.kind, false, r);
        *ret = (OwnCounter){.fd = -1, .absent = keep_reason(host->arena, why.text)};
    }
    return 0;
}

WitnessCount own_counter_read(const OwnCounter *counter) {
    GroupReading reading;
    if (counter->absent)
        return (WitnessCount){.absent = counter->absent};
    if (counter_group_read(counter->fd, 1, &reading) < 0)
        return (WitnessCount){.absent = "its counter could not be read"};
    return (WitnessCount){(double)reading.values[0] * counter->scale, (double)reading.enabled_ns,
                          (double)reading.running_ns, NULL};
}

static int compare_durations(const void *a, const void *b) {
    uint64_t left = *(const uint64_t *)a, right = *(const uint64_t *)b;
    return (left > right) - (left < right);
}

uint64_t median_duration(uint64_t *durations, size_t count) {
    qsort(durations, count, sizeof(durations[0]), compare_durations);
    return durations[count / 2];
}

uint64_t own_counter_read_cost(const OwnCounter *counter) {
    uint64_t durations[TIMED_READS];
    for (size_t i = 0; i < TIMED_READS; i++) {
        uint64_t started_ns = os_now_ns();
        own_counter_read(counter);
        durations[i] = os_now_ns() - started_ns;
    }
    return median_duration(durations, TIMED_READS);
}

int daemon_witness_open(DaemonWitness *daemon, Arena *arena, const char *socket) {
    Error why;
    int r = connection_open(&daemon->connection, socket, &why);
    if (r >= 0)
        r = connection_call(&daemon->connection, "Status", json_object(), &daemon->status, &why);
    if (r < 0)
        daemon->absent = keep_reason(arena, why.message);
    return r == -ENOMEM ? r : 0;
}

void daemon_witness_refresh(DaemonWitness *daemon, Arena *arena) {
    json_t *status;
    Error why;
    if (daemon->absent)
        return;
    if (connection_call(&daemon->connection, "Status", json_object(), &status, &why) < 0) {
        daemon->absent = keep_reason(arena, why.message);
        return;
    }
    json_decref(daemon->status);
    daemon->status = status;
}

bool daemon_witness_counts_cpu(const DaemonWitness *daemon, int cpu) {
    const json_t *cpus = json_object_get(daemon->status, "cpus");
    for (size_t i = 0; i < json_array_size(cpus); i++)
        if (json_integer_value(json_object_get(json_array_get(cpus, i), "cpu")) == cpu)
            return true;
    return false;
}

bool has_text(const json_t *object, const char *key, const char *text) {
    const char *value = json_string_value(json_object_get(object, key));
    return value && text_equal(value, text);
}

/* The entry of `list` for an event that is counted per CPU, or NULL. */
static const json_t *find_event(const json_t *list, const char *key, const char *name) {
    for (size_t i = 0; i < json_array_size(list); i++)
        if (has_text(json_array_get(list, i), key, name) && has_text(json_array_get(list, i), "scope", "cpu"))
            return json_array_get(list, i);
    return NULL;
}

const char *daemon_witness_why_not(const DaemonWitness *daemon, const char *name, int cpu) {
    const json_t *event = find_event(json_object_get(daemon->status, "events"), "name", name);
    const char *reason = json_string_value(json_object_get(event, "reason"));
    if (daemon->absent)
        return daemon->absent;
    if (!event)
        return "the daemon is not set to count this event";
    if (json_is_true(json_object_get(daemon->status, "paused")))
        return "the daemon is paused";
    if (has_text(event, "state", "unsupported") || has_text(event, "state", "denied"))
        return reason ? reason : "the daemon cannot count this event";
    return daemon_witness_counts_cpu(daemon, cpu) ? NULL : "the daemon does not count this CPU";
}

WitnessCount daemon_witness_read(DaemonWitness *daemon, Arena *arena, const char *event, int cpu) {
    const char *absent = daemon_witness_why_not(daemon, event, cpu);
    if (absent)
        return (WitnessCount){.absent = keep_reason(arena, absent)};

    Error why;
    CLEANUP(json_decref) json_t *reply = NULL;
    if (connection_call(&daemon->connection, "Totals", json_pack("{s:o}", "cpus", json_sprintf("%d", cpu)), &reply,
                        &why) < 0) {
        /* Not asked again: a daemon that hangs would cost its timeout each time. */
        daemon->absent = keep_reason(arena, why.message);
        return (WitnessCount){.absent = daemon->absent};
    }
    const json_t *total = find_event(json_object_get(reply, "events"), "event", event);
    if (!total)
        return (WitnessCount){.absent = "the daemon has no count of this event"};
    return (WitnessCount){json_number_value(json_object_get(total, "count")),
                          json_number_value(json_object_get(total, "enabled_us")) * NS_PER_US,
                          json_number_value(json_object_get(total, "running_us")) * NS_PER_US, NULL};
}
