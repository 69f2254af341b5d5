#include "daemon/bpf/loader.h"

#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include <errno.h>
#include <fcntl.h>
#include <malloc.h>
#include <stdbool.h>
#include <sys/capability.h>

#include "daemon/bpf/shared.h"

__asm__(".pushsection .rodata\n.balign 8\nprogram_start:\n.incbin \"" BPF_OBJECT "\"\nprogram_end:\n.popsection");
extern const char program_start[] __attribute__((visibility("hidden")));
extern const char program_end[] __attribute__((visibility("hidden")));

typedef struct Hook {
    const char *program;
    BpfHooks set;
    int program_fd;
    int link_fd; /* -1 while it is detached. */
} Hook;

static Hook all_hooks[] = {
    {"pmud_mkdir", BPF_HOOK_CGROUPS, -1, -1},
    {"pmud_rmdir", BPF_HOOK_CGROUPS, -1, -1},
    {"pmud_move", BPF_HOOK_SWITCHES, -1, -1},
    {"pmud_switch", BPF_HOOK_SWITCHES, -1, -1},
};
static int shared_fds[BPF_FD_COUNT] = {-1, -1, -1, -1};
static bool is_loaded;

DEFINE_CLEANUP(struct bpf_object *, bpf_object__close);
DEFINE_CLEANUP(cap_t, cap_free);

static void close_if_open(int *fd) {
    if (*fd >= 0)
        close(take_fd(fd));
}

static int set_hooks(unsigned hooks) {
    for (Hook *hook = all_hooks; hook < all_hooks + ELEMENTS(all_hooks); hook++) {
        if (!(hooks & hook->set))
            close_if_open(&hook->link_fd);
        else if (hook->link_fd < 0 && (hook->link_fd = bpf_raw_tracepoint_open(NULL, hook->program_fd)) < 0)
            return -errno;
    }
    return 0;
}

static void unload(void) {
    set_hooks(0);
    for (size_t i = 0; i < ELEMENTS(all_hooks); i++)
        close_if_open(&all_hooks[i].program_fd);
    for (size_t i = 0; i < BPF_FD_COUNT; i++)
        close_if_open(&shared_fds[i]);
}

/* A copy, so that libbpf's object, which holds megabytes of the kernel's types, can go. */
static int keep(int fd, int *ret) {
    *ret = fcntl(fd, F_DUPFD_CLOEXEC, 0);
    return *ret < 0 ? -errno : 0;
}

static int program_fd(const struct bpf_object *object, const char *name) {
    return bpf_program__fd(bpf_object__find_program_by_name(object, name));
}

static int load(void) {
    /* Its pages of detail help no operator. */
    libbpf_set_print(NULL);
    int cpus = libbpf_num_possible_cpus();
    if (cpus < 0)
        return cpus;
    struct bpf_object *opened = bpf_object__open_mem(program_start, (size_t)(program_end - program_start), NULL);
    int r = (int)libbpf_get_error(opened);
    if (r < 0)
        return r;
    CLEANUP(bpf_object__close) struct bpf_object *object = opened;

    r = bpf_map__set_max_entries(bpf_object__find_map_by_name(object, "cpu_states"), (__u32)cpus);
    if (r >= 0)
        r = bpf_map__set_max_entries(bpf_object__find_map_by_name(object, "counters"), (__u32)cpus * BPF_MAX_SLOTS);
    if (r >= 0)
        r = bpf_object__load(object);

    static const char *const maps[] = {
        [BPF_FD_CPUS] = "cpu_states", [BPF_FD_COUNTERS] = "counters", [BPF_FD_NEWS] = "news"};
    for (size_t i = 0; r >= 0 && i < ELEMENTS(maps); i++)
        r = keep(bpf_object__find_map_fd_by_name(object, maps[i]), &shared_fds[i]);
    for (size_t i = 0; r >= 0 && i < ELEMENTS(all_hooks); i++)
        r = keep(program_fd(object, all_hooks[i].program), &all_hooks[i].program_fd);
    return r < 0 ? r : keep(program_fd(object, "pmud_flush"), &shared_fds[BPF_FD_FLUSH]);
}

/* Older kernels refuse every bpf() call of such a process, even on descriptors that it holds. */
static int flush_without_capabilities(void) {
    CLEANUP(cap_free) cap_t held = cap_get_proc();
    CLEANUP(cap_free) cap_t none = held ? cap_dup(held) : NULL;
    if (!none || cap_clear_flag(none, CAP_EFFECTIVE) < 0 || cap_set_proc(none) < 0)
        return -errno;
    struct bpf_test_run_opts options = {.sz = sizeof(options)};
    int r = bpf_prog_test_run_opts(shared_fds[BPF_FD_FLUSH], &options) < 0 ? -errno : 0;
    return cap_set_proc(held) < 0 ? -errno : r;
}

static int load_and_try(unsigned *step) {
    *step = BPF_STEP_TYPES;
    if (access("/sys/kernel/btf/vmlinux", F_OK) < 0)
        return -errno;
    *step = BPF_STEP_LOAD;
    int r = load();
    malloc_trim(0);
    if (r < 0)
        return r;
    *step = BPF_STEP_ATTACH;
    r = set_hooks(BPF_HOOK_ALL);
    set_hooks(0);
    if (r < 0)
        return r;
    *step = BPF_STEP_UNPRIVILEGED;
    return flush_without_capabilities();
}

int bpf_loader_load(int *fds, unsigned *ret_failed) {
    int r = is_loaded ? 0 : load_and_try(ret_failed);
    is_loaded = r >= 0;
    if (!is_loaded)
        unload();
    for (size_t i = 0; is_loaded && i < BPF_FD_COUNT; i++)
        fds[i] = shared_fds[i];
    return r;
}

int bpf_loader_hook(unsigned hooks) {
    return is_loaded ? set_hooks(hooks) : -ENOENT;
}
