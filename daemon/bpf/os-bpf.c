#include "daemon/bpf/os-bpf.h"

#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include <errno.h>
#include <seccomp.h>
#include <stdbool.h>
#include <string.h>
#include <sys/mman.h>

struct OsBpf {
    int fds[BPF_FD_COUNT];
    BpfCpu *cpu_states;
    size_t cpu_count;
    struct ring_buffer *news;
    /* During os_bpf_read_news(). */
    void (*take)(const CgroupNews *news, void *userdata);
    void *userdata;
};

DEFINE_CLEANUP(OsBpf *, os_bpf_free);
DEFINE_CLEANUP(scmp_filter_ctx, seccomp_release);

static int hand_on_news(void *context, void *data, size_t size) {
    const OsBpf *bpf = context;
    CgroupNews news = {0};
    memcpy(&news, data, MIN(size, sizeof(news) - 1));
    bpf->take(&news, bpf->userdata);
    return 0;
}

int os_bpf_new(const int fds[BPF_FD_COUNT], OsBpf **ret) {
    CLEANUP(os_bpf_free) OsBpf *bpf = calloc(1, sizeof(*bpf));
    if (!bpf)
        return -ENOMEM;
    memcpy(bpf->fds, fds, sizeof(bpf->fds));

    struct bpf_map_info info = {0};
    if (bpf_obj_get_info_by_fd(fds[BPF_FD_CPUS], &info, &(__u32){sizeof(info)}) < 0)
        return -errno;
    void *memory =
        mmap(NULL, info.max_entries * sizeof(BpfCpu), PROT_READ | PROT_WRITE, MAP_SHARED, fds[BPF_FD_CPUS], 0);
    if (memory == MAP_FAILED)
        return -errno;
    bpf->cpu_states = memory;
    bpf->cpu_count = info.max_entries;
    bpf->news = ring_buffer__new(fds[BPF_FD_NEWS], hand_on_news, bpf, NULL);
    if (!bpf->news)
        return -errno;
    *ret = TAKE(bpf);
    return 0;
}

void os_bpf_free(OsBpf *bpf) {
    if (!bpf)
        return;
    ring_buffer__free(bpf->news);
    if (bpf->cpu_states)
        munmap(bpf->cpu_states, bpf->cpu_count * sizeof(BpfCpu));
    free(bpf);
}

BpfCpu *os_bpf_cpus(const OsBpf *bpf, size_t *ret_count) {
    *ret_count = bpf->cpu_count;
    return bpf->cpu_states;
}

static __u32 slot_key(int cpu, size_t slot) {
    return (__u32)cpu * BPF_MAX_SLOTS + (__u32)slot;
}

int os_bpf_fill_slot(const OsBpf *bpf, int cpu, size_t slot, int counter_fd) {
    __u32 key = slot_key(cpu, slot);
    return bpf_map_update_elem(bpf->fds[BPF_FD_COUNTERS], &key, &counter_fd, BPF_ANY) < 0 ? -errno : 0;
}

void os_bpf_clear_slot(const OsBpf *bpf, int cpu, size_t slot) {
    __u32 key = slot_key(cpu, slot);
    bpf_map_delete_elem(bpf->fds[BPF_FD_COUNTERS], &key);
}

int os_bpf_flush(const OsBpf *bpf, int cpu) {
    struct bpf_test_run_opts options = {.sz = sizeof(options), .flags = BPF_F_TEST_RUN_ON_CPU, .cpu = (__u32)cpu};
    if (bpf_prog_test_run_opts(bpf->fds[BPF_FD_FLUSH], &options) < 0)
        return -errno;
    return options.retval == 0 ? 0 : -EBUSY;
}

void os_bpf_read_news(OsBpf *bpf, void (*take)(const CgroupNews *news, void *userdata), void *userdata) {
    bpf->take = take;
    bpf->userdata = userdata;
    ring_buffer__consume(bpf->news);
}

static bool is_ours(unsigned command) {
    return command == BPF_MAP_UPDATE_ELEM || command == BPF_MAP_DELETE_ELEM || command == BPF_PROG_TEST_RUN ||
           command == BPF_OBJ_GET_INFO_BY_FD;
}

int os_bpf_confine(void) {
    const unsigned highest = BPF_OBJ_GET_INFO_BY_FD;
    CLEANUP(seccomp_release) scmp_filter_ctx filter = seccomp_init(SCMP_ACT_ALLOW);
    if (!filter)
        return -ENOMEM;
    int r = seccomp_rule_add(filter, SCMP_ACT_ERRNO(EPERM), SCMP_SYS(bpf), 1, SCMP_A0(SCMP_CMP_GT, highest, 0));
    for (unsigned command = 0; r >= 0 && command < highest; command++)
        if (!is_ours(command))
            r = seccomp_rule_add(filter, SCMP_ACT_ERRNO(EPERM), SCMP_SYS(bpf), 1, SCMP_A0(SCMP_CMP_EQ, command, 0));
    return r < 0 ? r : seccomp_load(filter);
}
