#include <sys/mman.h>

#include "daemon/config/config.h"
#include "tests/fuzz/fuzz.h"

static int input_fd = -1;

static int open_input(const char *path) {
    if (!text_equal(path, DEFAULT_CONFIG_PATH))
        return -ENOENT;
    REQUIRE(lseek(input_fd, 0, SEEK_SET) == 0, "cannot rewind the input");
    return dup(input_fd);
}

static void check_limits(const Config *config) {
    REQUIRE(config->interval_ns == 0 || (config->interval_ns >= 10 * NS_PER_MS && config->interval_ns <= NS_PER_MINUTE),
            "an interval out of range");
    REQUIRE(config->max_overhead > 0 && config->max_overhead <= 1, "an overhead of %g", config->max_overhead);
    REQUIRE(config->cgroups.max <= MAX_CGROUPS, "a cgroup limit out of range");
    REQUIRE(config->attribution.processes <= MAX_TOP_PROCESSES, "too many processes");
    REQUIRE(config->groups.count <= MAX_GROUPS && config->metrics.count <= MAX_OWN_METRICS &&
                config->listen.count <= MAX_LISTENERS,
            "a list past its limit");
    REQUIRE(!config->cpus.list || cpu_list_count(config->cpus.list) > 0, "no CPU");
    LIST_EACH(group, config->groups)
        REQUIRE(group->events.count > 0 && text_is_printable(group->name), "a group without events or a usable name");
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    if (input_fd < 0)
        input_fd = memfd_create("input", MFD_CLOEXEC);
    REQUIRE(ftruncate(input_fd, 0) == 0 && pwrite(input_fd, data, size, 0) == (ssize_t)size, "cannot store the input");

    CLEANUP(arena_done) Arena arena = {0};
    Config config;
    Error error = {""};
    if (config_load(&arena, &(Options){0}, &(Access){.open_file = open_input}, &config, &error) < 0)
        REQUIRE(strstr(error.message, DEFAULT_CONFIG_PATH), "a refusal that does not say where: %s", error.message);
    else
        check_limits(&config);
    return 0;
}
