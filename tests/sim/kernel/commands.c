#include "tests/sim/kernel/commands.h"

#include <fcntl.h>
#include <string.h>

#include "common/linux/os.h"
#include "tests/sim/kernel/bpf.h"
#include "tests/sim/kernel/clock.h"
#include "tests/sim/kernel/cpus.h"
#include "tests/sim/kernel/descriptors.h"
#include "tests/sim/kernel/disk.h"
#include "tests/sim/kernel/faults.h"
#include "tests/sim/kernel/heap.h"
#include "tests/sim/kernel/perf.h"
#include "tests/sim/kernel/pmu.h"
#include "tests/sim/kernel/require.h"

/* JSON's integers are signed here, so the upper half of the unsigned ones comes as negative. */
static uint64_t number(const json_t *command, size_t index) {
    const json_t *value = json_array_get(command, index);
    REQUIRE(json_is_integer(value) || json_is_boolean(value), "argument %zu is no number", index);
    return json_is_true(value) ? 1 : (uint64_t)json_integer_value(value);
}

static const char *text(const json_t *command, size_t index) {
    return json_string_value(json_array_get(command, index));
}

static Cpu *cpu_argument(const json_t *command) {
    Cpu *cpu = cpu_find((int)number(command, 1));
    REQUIRE(cpu, "no such CPU");
    return cpu;
}

static bool change_machine(const char *name, const json_t *command) {
    if (strcmp(name, "write") == 0)
        files_write(text(command, 1), text(command, 2));
    else if (strcmp(name, "remove") == 0)
        files_remove(text(command, 1));
    else if (strcmp(name, "add_cpu") == 0)
        cpu_add((int)number(command, 1));
    else if (strcmp(name, "add_pmu") == 0)
        pmu_add(json_array_get(command, 1));
    else if (strcmp(name, "online") == 0)
        cpu_argument(command)->online = true;
    else if (strcmp(name, "offline") == 0)
        perf_cpu_offline(cpu_argument(command));
    else if (strcmp(name, "workload") == 0)
        cpu_set_workload(cpu_argument(command), json_array_get(command, 2));
    else if (strcmp(name, "close") == 0)
        os_close((int)number(command, 1));
    else
        return false;
    return true;
}

static bool change_clock(const char *name, const json_t *command) {
    if (strcmp(name, "pass") == 0)
        clock_pass(number(command, 1));
    else if (strcmp(name, "suspend") == 0)
        clock_suspend(number(command, 1));
    else if (strcmp(name, "step_wall") == 0)
        clock_step_wall((int64_t)number(command, 1));
    else if (strcmp(name, "flow") == 0)
        clock_flow();
    else
        return false;
    return true;
}

static void add_glitch(Cpu *cpu, const json_t *command) {
    cpu->glitch = (Glitch){number(command, 2), number(command, 3), number(command, 4), number(command, 5) != 0,
                           cpu->glitch.serial + 1};
}

static bool cause_trouble(const char *name, const json_t *command) {
    if (strcmp(name, "open_errno") == 0)
        perf_settings.open_errno = (int)number(command, 1);
    else if (strcmp(name, "read_cost") == 0)
        perf_settings.read_cost_ns = number(command, 1);
    else if (strcmp(name, "open_cost") == 0)
        perf_settings.open_cost_ns = number(command, 1);
    else if (strcmp(name, "list_cost") == 0)
        listings.cost_ns = number(command, 1);
    else if (strcmp(name, "first_count") == 0)
        perf_settings.first_count = number(command, 1);
    else if (strcmp(name, "bpf_errno") == 0)
        bpf_settings.load_errno = (int)number(command, 1);
    else if (strcmp(name, "bpf_read_cost") == 0)
        bpf_settings.read_cost_ns = number(command, 1);
    else if (strcmp(name, "bpf_clock_drift") == 0)
        bpf_settings.clock_drift = json_number_value(json_array_get(command, 1));
    else if (strcmp(name, "switches") == 0)
        bpf_set_switches((double)number(command, 1), json_number_value(json_array_get(command, 2)),
                         json_number_value(json_array_get(command, 3)));
    else if (strcmp(name, "glitch") == 0)
        add_glitch(cpu_argument(command), command);
    else if (strcmp(name, "fault") == 0)
        fault_arm((FaultKind)number(command, 1), number(command, 2), number(command, 3) != 0, (int)number(command, 4));
    else
        return false;
    return true;
}

/* [cpu, type, config, leader's descriptor, cgroup's directory or null, disabled, pinned, exclusive, exclude_guest] */
static json_t *open_rival(const json_t *command) {
    struct perf_event_attr attr = {
        .type = (uint32_t)number(command, 2),
        .config = number(command, 3),
        .read_format = PERF_FORMAT_GROUP | PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING,
        .disabled = number(command, 6) != 0,
        .pinned = number(command, 7) != 0,
        .exclusive = number(command, 8) != 0,
        .exclude_guest = number(command, 9) != 0,
    };
    uint64_t inode = 0;
    int cgroup = text(command, 5) ? os_open_directory(text(command, 5), &inode) : -1;
    int fd = os_perf_open(&attr, cgroup, (int)number(command, 1), (int)number(command, 4),
                          cgroup >= 0 ? PERF_FLAG_PID_CGROUP : 0);
    if (cgroup >= 0)
        os_close(cgroup);
    return json_integer(fd);
}

static json_t *read_rival(const json_t *command) {
    uint64_t words[64];
    ssize_t length = os_perf_read((int)number(command, 1), words, sizeof(words));
    REQUIRE(length >= 0, "a rival's read failed");
    json_t *result = json_array();
    for (size_t i = 0; i < (size_t)length / sizeof(words[0]); i++)
        json_array_append_new(result, json_integer((json_int_t)words[i]));
    return result;
}

static json_t *describe_group(const Event *leader) {
    json_t *members = json_array();
    for (const Event *event = leader; event; event = event->next_member)
        json_array_append_new(members,
                              json_pack("[iIi]", (int)event->pmu->type, (json_int_t)event->config, event->signal));
    return json_pack("{so sb sb sb sb}", "members", members, "pinned", leader->pinned, "exclusive", leader->exclusive,
                     "enabled", leader->state == EVENT_ON, "cgroup", leader->cgroup != NULL);
}

/* The program's groups that count on this CPU, or in an uncore domain that begins with it. */
static json_t *describe_cpu(const Cpu *cpu) {
    json_t *groups = json_array();
    for (const Context *context = cpu->contexts; context; context = context->next)
        for (const Event *leader = context->groups; leader; leader = leader->next_group)
            if (!leader->rival)
                json_array_append_new(groups, describe_group(leader));
    return json_pack("{so sI}", "groups", groups, "disturbances", (json_int_t)cpu->disturbances);
}

static json_t *describe_use(void) {
    return json_pack("{sI sI sI sI sI sI sI sI sI}", "listings", (json_int_t)listings.count, "allocations",
                     (json_int_t)heap_use.allocations, "heap_blocks", (json_int_t)heap_use.blocks, "heap_bytes",
                     (json_int_t)heap_use.bytes, "descriptors", (json_int_t)descriptors_open(), "opens",
                     (json_int_t)perf_use.opens, "hardware_opens", (json_int_t)perf_use.hardware_opens, "reads",
                     (json_int_t)perf_use.reads, "reservations", (json_int_t)perf_use.reservations);
}

static json_t *run_command(const json_t *command) {
    const char *name = text(command, 0);
    REQUIRE(name, "a command has no name");
    if (strcmp(name, "clocks") == 0)
        return json_pack("[III]", (json_int_t)clock_kernel_ns(), (json_int_t)(os_now_ns() - CLOCK_ORIGIN_NS),
                         (json_int_t)os_wall_ns());
    if (strcmp(name, "open") == 0)
        return open_rival(command);
    if (strcmp(name, "read") == 0)
        return read_rival(command);
    if (strcmp(name, "enable") == 0)
        return json_integer(os_perf_ioctl((int)number(command, 1), PERF_EVENT_IOC_ENABLE));
    if (strcmp(name, "disable") == 0)
        return json_integer(os_perf_ioctl((int)number(command, 1), PERF_EVENT_IOC_DISABLE));
    if (strcmp(name, "describe_cpu") == 0)
        return describe_cpu(cpu_argument(command));
    if (strcmp(name, "use") == 0)
        return describe_use();
    if (strcmp(name, "bpf_use") == 0)
        return json_pack("{si sI sI}", "hooks", (int)bpf_use.hooks, "filled_slots", (json_int_t)bpf_use.filled_slots,
                         "flushes", (json_int_t)bpf_use.flushes);
    if (strcmp(name, "disk") == 0) {
        disk_trouble = (DiskTrouble){(int)number(command, 1), number(command, 2), number(command, 3)};
        return json_pack("{sI sI}", "operations", (json_int_t)disk_use.operations, "written_bytes",
                         (json_int_t)disk_use.written_bytes);
    }
    if (strcmp(name, "fault_report") == 0)
        return fault_report();
    REQUIRE(change_machine(name, command) || change_clock(name, command) || cause_trouble(name, command),
            "no command is called %s", name);
    return json_null();
}

json_t *commands_run(const json_t *commands) {
    json_t *results = json_array();
    for (size_t i = 0; i < json_array_size(commands); i++)
        json_array_append_new(results, run_command(json_array_get(commands, i)));
    return results;
}

/* Opened at once, as the program may give up the right to. */
static int report_fd = -1;

__attribute__((constructor)) static void build_machine(void) {
    const char *report = getenv("PMUD_SIM_REPORT");
    if (report)
        report_fd = open(report, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0644);
    const char *path = getenv("PMUD_SIM_MACHINE");
    REQUIRE(path, "this program runs on a simulated machine, which PMUD_SIM_MACHINE names: see docs/testing.md");
    json_error_t error;
    json_t *commands = json_load_file(path, 0, &error);
    REQUIRE(commands, "%s: %s", path, error.text);
    json_decref(commands_run(commands));
    json_decref(commands);
    simulator_at_work = false;
}

__attribute__((destructor)) static void report_at_exit(void) {
    simulator_at_work = true;
    REQUIRE(descriptors_open() == 0, "%zu descriptors were never closed", descriptors_open());
    if (report_fd < 0)
        return;
    json_t *report = json_pack("{so so}", "use", describe_use(), "fault", fault_report());
    REQUIRE(json_dumpfd(report, report_fd, 0) == 0, "cannot write the report");
    json_decref(report);
}
