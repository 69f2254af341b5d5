/* The one program that pmud loads into the kernel. shared.h says what it is for. */

#include <linux/bpf.h>
#include <linux/types.h>

#include <bpf/bpf_helpers.h>

#include "daemon/bpf/charge.h"

/* The helper that reads a counter is offered only to programs that are compatible with the GPL. */
char LICENSE[] SEC("license") = "Dual MIT/GPL";

/* The few fields that we use. libbpf finds their offsets in the running kernel's BTF. */
#define KERNEL_TYPE __attribute__((preserve_access_index))

struct kernfs_node {
    const char *name;
    __u64 id;
} KERNEL_TYPE;

struct cgroup_root {
    int hierarchy_id;
} KERNEL_TYPE;

struct cgroup_subsys_state {
    struct cgroup *cgroup;
    struct cgroup_subsys_state *parent;
} KERNEL_TYPE;

struct cgroup {
    struct cgroup_subsys_state self;
    struct kernfs_node *kn;
    struct cgroup_root *root;
} KERNEL_TYPE;

struct css_set {
    struct cgroup *dfl_cgrp;
} KERNEL_TYPE;

struct task_struct {
    int tgid;
    char comm[BPF_NAME_SIZE];
    struct task_struct *group_leader;
    struct css_set *cgroups;
} KERNEL_TYPE;

/* The loader sizes these two by the number of CPUs. */
struct {
    __uint(type, BPF_MAP_TYPE_ARRAY);
    __uint(map_flags, BPF_F_MMAPABLE);
    __uint(key_size, sizeof(__u32));
    __uint(value_size, sizeof(BpfCpu));
} cpu_states SEC(".maps");

struct {
    __uint(type, BPF_MAP_TYPE_PERF_EVENT_ARRAY);
    __uint(key_size, sizeof(__u32));
    __uint(value_size, sizeof(int));
} counters SEC(".maps");

struct {
    __uint(type, BPF_MAP_TYPE_RINGBUF);
    __uint(max_entries, 256 * 1024);
} news SEC(".maps");

/* Not bpf_perf_event_read_value(), which also gives the times: it is dearer, and some 6.12 kernels refuse it. */
CHARGE_INLINE __u64 charge_read_counter(__u32 index) {
    return bpf_perf_event_read(&counters, index);
}

CHARGE_INLINE __u64 charge_read_clock(void) {
    return bpf_ktime_get_ns();
}

CHARGE_INLINE struct task_struct *current_task(void) {
    return bpf_get_current_task_btf();
}

/* In each hook, the task that is charged is still the current one. */
CHARGE_INLINE void charge_name_process(BpfRow *row) {
    const __u64 *name = (const __u64 *)current_task()->group_leader->comm;
    row->name[0] = name[0];
    row->name[1] = name[1];
}

CHARGE_INLINE BpfKey key_of(const struct task_struct *task) {
    BpfKey key = {CGROUP_ID_IDLE, (__u32)task->tgid};
    if (key.pid != 0)
        key.cgroup = task->cgroups->dfl_cgrp->kn->id;
    return key;
}

CHARGE_INLINE BpfCpu *enter(__u32 cpu, const struct task_struct *running) {
    BpfCpu *state = bpf_map_lookup_elem(&cpu_states, &cpu);
    if (!state || state->busy)
        return 0;
    state->busy = 1;
    __asm__ volatile("" ::: "memory");
    /* Some kernels do not report every switch. What has gathered is then mostly the work of the task that runs now. */
    if (state->running.pid != (__u32)running->tgid)
        state->running = key_of(running);
    return state;
}

CHARGE_INLINE int leave(BpfCpu *state) {
    __asm__ volatile("" ::: "memory");
    state->busy = 0;
    return 0;
}

/* Its arguments: preempt, prev, next. */
SEC("tp_btf/sched_switch")
int pmud_switch(void **arguments) {
    __u32 cpu = bpf_get_smp_processor_id();
    BpfCpu *state = enter(cpu, arguments[1]);
    if (!state)
        return 0;
    charge_switch(state, cpu, key_of(arguments[2]));
    return leave(state);
}

/* A task that moves itself, as a job's first does, would else work for its old cgroup until its next switch. */
SEC("tp_btf/cgroup_attach_task")
int pmud_move(void) {
    __u32 cpu = bpf_get_smp_processor_id();
    BpfCpu *state = enter(cpu, current_task());
    if (!state)
        return 0;
    charge_switch(state, cpu, key_of(current_task()));
    return leave(state);
}

/* Attached to nothing: the daemon has it run on a CPU. */
SEC("raw_tp/flush")
int pmud_flush(void) {
    __u32 cpu = bpf_get_smp_processor_id();
    BpfCpu *state = enter(cpu, current_task());
    if (!state)
        return 1;
    charge_flush(state, cpu, key_of(current_task()));
    return leave(state);
}

/* The hierarchies of cgroup v1 have the same tracepoints, and ids that mean nothing to us. */
CHARGE_INLINE int is_v2(const struct cgroup *cgroup) {
    return cgroup->root->hierarchy_id == 0;
}

SEC("tp_btf/cgroup_mkdir")
int pmud_mkdir(void **arguments) {
    const struct cgroup *cgroup = arguments[0];
    if (!is_v2(cgroup))
        return 0;
    CgroupNews made = {.id = cgroup->kn->id, .parent = cgroup->self.parent->cgroup->kn->id};
    __u64 size = (__u64)bpf_probe_read_kernel_str(made.name, sizeof(made.name), cgroup->kn->name);
    if (size <= sizeof(made.name))
        bpf_ringbuf_output(&news, &made, __builtin_offsetof(CgroupNews, name) + size, BPF_RB_NO_WAKEUP);
    return 0;
}

SEC("tp_btf/cgroup_rmdir")
int pmud_rmdir(void **arguments) {
    const struct cgroup *cgroup = arguments[0];
    __u64 removed[2] = {cgroup->kn->id, 0};
    if (is_v2(cgroup))
        bpf_ringbuf_output(&news, removed, sizeof(removed), BPF_RB_NO_WAKEUP);
    return 0;
}
