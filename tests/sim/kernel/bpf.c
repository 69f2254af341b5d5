/* The model has no switches: a CPU's occupants take their shares of every stretch of time. So this keeps what each has
 * counted apart, and replays it when the daemon looks, as one turn for each. The turns go through the BPF program's
 * own code for charges. The first occupant, which has no cgroup, is the idle task. */

#include "tests/sim/kernel/bpf.h"

#include <errno.h>
#include <inttypes.h>
#include <string.h>

#include "daemon/bpf/charge.h"
#include "daemon/bpf/os-bpf.h"
#include "tests/sim/kernel/clock.h"
#include "tests/sim/kernel/cpus.h"
#include "tests/sim/kernel/descriptors.h"
#include "tests/sim/kernel/faults.h"
#include "tests/sim/kernel/heap.h"
#include "tests/sim/kernel/perf.h"
#include "tests/sim/kernel/require.h"

enum {
    /* About as many as the real ring holds. */
    MAX_NEWS = 4096
};

/* One CPU, as far as the replay has come. */
typedef struct Replay {
    Event *slots[BPF_MAX_SLOTS];
    uint64_t clock_ns;
    char name[BPF_NAME_SIZE]; /* Of the running process. */
} Replay;

struct OsBpf {
    BpfCpu *cpu_states;
    Replay *replays;
    size_t cpu_count;
    CgroupNews *news;
    size_t news_count;
};

BpfSettings bpf_settings;
BpfUse bpf_use;
static OsBpf loaded;
static Replay *replaying;
static uint64_t reading_took_ns;

static struct {
    double per_second, process_share, cgroup_share;
    uint64_t counted_ns;
    uint64_t total;
} switches;

CHARGE_INLINE __u64 charge_read_counter(__u32 index) {
    const Event *event = replaying->slots[index % BPF_MAX_SLOTS];
    if (!event)
        return (__u64)-ENOENT;
    reading_took_ns += bpf_settings.read_cost_ns;
    return event->offset + event->replayed;
}

CHARGE_INLINE __u64 charge_read_clock(void) {
    return replaying->clock_ns + reading_took_ns;
}

CHARGE_INLINE void charge_name_process(BpfRow *row) {
    memcpy(row->name, replaying->name, sizeof(row->name));
}

static BpfKey key_of(const Occupant *occupant) {
    return occupant->cgroup ? (BpfKey){occupant->cgroup->inode, occupant->pid} : (BpfKey){CGROUP_ID_IDLE, 0};
}

static void switch_to(const Cpu *cpu, const Occupant *occupant) {
    BpfCpu *state = &loaded.cpu_states[cpu->id];
    replaying = &loaded.replays[cpu->id];
    reading_took_ns = 0;
    /* Only bpf_set_switches() makes work. */
    const BpfWork work = state->work;
    if (bpf_use.hooks & BPF_HOOK_SWITCHES)
        charge_switch(state, (__u32)cpu->id, key_of(occupant));
    state->work = work;
    memcpy(replaying->name, occupant->name, sizeof(replaying->name));
}

static void count_switches(void) {
    uint64_t now_ns = clock_kernel_ns();
    double count = switches.per_second * (double)(now_ns - switches.counted_ns) / NS_PER_SECOND;
    switches.counted_ns = now_ns;
    for (int id = 0; count > 0 && cpu_find(id); id++) {
        if (!cpu_find(id)->online)
            continue;
        switches.total += (uint64_t)count;
        if (!(bpf_use.hooks & BPF_HOOK_SWITCHES))
            continue;
        BpfCpu *state = &loaded.cpu_states[id];
        uint64_t of_process = (uint64_t)(count * switches.process_share);
        uint64_t of_cgroup = (uint64_t)(count * switches.cgroup_share);
        uint64_t charges = state->by_process ? of_process : of_cgroup;
        state->work.switches += (uint64_t)count;
        state->work.process_changes += of_process;
        state->work.cgroup_changes += of_cgroup;
        state->work.charges += charges;
        state->work.charges_ns += charges * state->slot_count * bpf_settings.read_cost_ns;
    }
}

void bpf_set_switches(double per_second, double process_share, double cgroup_share) {
    count_switches();
    switches.per_second = per_second;
    switches.process_share = process_share;
    switches.cgroup_share = cgroup_share;
}

void bpf_write_proc_stat(void) {
    char text[96];
    count_switches();
    snprintf(text, sizeof(text), "cpu  1 2 3 4\nintr 5 6\nctxt %" PRIu64 "\nbtime 7\n", switches.total);
    files_write("/proc/stat", text);
}

void bpf_note_occupants(Cpu *cpu) {
    if ((size_t)cpu->id < loaded.cpu_count)
        switch_to(cpu, cpu->occupants[cpu->online ? cpu->occupant_count - 1 : 0]);
}

void bpf_catch_up(Cpu *cpu) {
    cpu_sync(cpu);
    for (size_t index = 0; index < cpu->occupant_count; index++) {
        Occupant *occupant = cpu->occupants[index];
        uint64_t ran_ns = occupant->unreplayed_ns;
        occupant->unreplayed_ns = 0;
        if (ran_ns == 0 || (size_t)cpu->id >= loaded.cpu_count)
            continue;
        switch_to(cpu, occupant);
        replaying->clock_ns += ran_ns;
        for (size_t slot = 0; slot < BPF_MAX_SLOTS; slot++) {
            Event *event = replaying->slots[slot];
            if (!event)
                continue;
            OccupantCount *own = &event->by_occupant[index];
            event->replayed += perf_scale_count(event, own->count) - own->replayed;
            own->replayed = perf_scale_count(event, own->count);
        }
    }
    bpf_note_occupants(cpu);
}

static bool is_cgroup(const Node *node) {
    return files_is_within(node->parent, files_find("/sys/fs/cgroup")) ||
           files_is_within(node->parent, files_find("/host/sys/fs/cgroup"));
}

void bpf_note_directory(const Node *node, bool removed) {
    if (!(bpf_use.hooks & BPF_HOOK_CGROUPS) || !is_cgroup(node) || loaded.news_count == MAX_NEWS)
        return;
    CgroupNews *news = &loaded.news[loaded.news_count++];
    *news = (CgroupNews){.id = node->inode, .parent = removed ? 0 : node->parent->inode};
    snprintf(news->name, sizeof(news->name), "%s", removed ? "" : node->name);
}

int bpf_loader_load(int *fds, unsigned *ret_failed) {
    *ret_failed = BPF_STEP_LOAD;
    if (bpf_settings.load_errno != 0)
        return -bpf_settings.load_errno;
    for (size_t i = 0; i < BPF_FD_COUNT; i++)
        fds[i] = -1;
    if (loaded.cpu_states)
        return 0;
    for (int id = 0; id < MAX_CPUS; id++)
        if (cpu_find(id))
            loaded.cpu_count = (size_t)id + 1;
    loaded.cpu_states = own_alloc(loaded.cpu_count * sizeof(BpfCpu));
    loaded.replays = own_alloc(loaded.cpu_count * sizeof(Replay));
    loaded.news = own_alloc(MAX_NEWS * sizeof(CgroupNews));
    return 0;
}

int bpf_loader_hook(unsigned hooks) {
    REQUIRE(loaded.cpu_states, "the BPF program is not loaded");
    int errnum = hooks & ~bpf_use.hooks ? fault_strikes(FAULT_OS) : 0;
    if (errnum > 0)
        return -errnum;
    count_switches();
    for (size_t id = 0; id < loaded.cpu_count; id++)
        if (cpu_find((int)id))
            bpf_catch_up(cpu_find((int)id));
    bpf_use.hooks = hooks;
    return 0;
}

int os_bpf_new(UNUSED const int fds[BPF_FD_COUNT], OsBpf **ret) {
    REQUIRE(loaded.cpu_states, "the BPF program is not loaded");
    int errnum = fault_strikes(FAULT_OS);
    if (errnum == 0)
        *ret = &loaded;
    return -errnum;
}

void os_bpf_free(UNUSED OsBpf *bpf) {
}

/* The real program writes to this memory all the time. Here it is brought up to date when it is asked for. */
BpfCpu *os_bpf_cpus(const OsBpf *bpf, size_t *ret_count) {
    count_switches();
    *ret_count = bpf->cpu_count;
    return bpf->cpu_states;
}

int os_bpf_fill_slot(const OsBpf *bpf, int cpu, size_t slot, int counter_fd) {
    Event *event = descriptor_get(counter_fd)->event;
    REQUIRE(event && event->cpu->id == cpu && !event->by_occupant, "descriptor %d does not suit the slot", counter_fd);
    REQUIRE((size_t)cpu < bpf->cpu_count && slot < BPF_MAX_SLOTS && !bpf->replays[cpu].slots[slot], "no free slot");
    int errnum = fault_strikes(FAULT_OS);
    if (errnum > 0)
        return -errnum;
    bpf_catch_up(event->cpu);
    event->replayed = perf_scale_count(event, event->count);
    event->by_occupant = own_alloc(MAX_OCCUPANTS * sizeof(*event->by_occupant));
    bpf->replays[cpu].slots[slot] = event;
    bpf_use.filled_slots++;
    return 0;
}

void os_bpf_clear_slot(const OsBpf *bpf, int cpu, size_t slot) {
    Event *event = bpf->replays[cpu].slots[slot];
    if (!event)
        return;
    bpf_catch_up(event->cpu);
    own_free(TAKE(event->by_occupant));
    bpf->replays[cpu].slots[slot] = NULL;
    bpf_use.filled_slots--;
}

/* The replay rounds each occupant's counts and time down, which the kernel's own readings do not. A glitch is a fault
 * of read(), so a group that has one coming is left to that. */
static void make_flush_exact(BpfFlush *flush, const Replay *replay) {
    flush->at_ns = clock_kernel_ns() + (uint64_t)(int64_t)((double)clock_kernel_ns() * bpf_settings.clock_drift);
    for (size_t slot = 0; slot < BPF_MAX_SLOTS; slot++) {
        const Event *event = replay->slots[slot];
        if (!event)
            continue;
        flush->readings[slot] = perf_event_value(event);
        if (event->state == EVENT_ERROR || event->leader->glitch_serial != event->cpu->glitch.serial)
            flush->read_slots &= ~(1ULL << slot);
    }
}

int os_bpf_flush(const OsBpf *bpf, int cpu) {
    Cpu *found = cpu_find(cpu);
    if (!found || !found->online)
        return -ENXIO;
    int errnum = fault_strikes(FAULT_OS);
    if (errnum > 0)
        return -errnum;
    clock_pass(perf_settings.read_cost_ns);
    bpf_catch_up(found);
    found->disturbances++;
    bpf_use.flushes++;
    reading_took_ns = 0;
    charge_flush(&bpf->cpu_states[cpu], (__u32)cpu, key_of(found->occupants[found->occupant_count - 1]));
    make_flush_exact(&bpf->cpu_states[cpu].flush, &bpf->replays[cpu]);
    return 0;
}

void os_bpf_read_news(OsBpf *bpf, void (*take)(const CgroupNews *news, void *userdata), void *userdata) {
    for (size_t i = 0; i < bpf->news_count; i++)
        take(&bpf->news[i], userdata);
    bpf->news_count = 0;
}

int os_bpf_confine(void) {
    return 0;
}
