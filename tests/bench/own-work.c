/* Times the daemon's own work on a simulated machine, and prints it as JSON. It takes pmud's flags.
 * Once the groups are open, a read makes up its values in a few instructions, so that no simulation is timed.
 * It loads no BPF program, as a flush cannot be timed apart from the simulation. */

#include <time.h>

#include "common/linux/os.h"
#include "daemon/http/pages.h"
#include "daemon/metrics/exporter.h"
#include "daemon/sampler/sampler-private.h"
#include "tests/sim/kernel/clock.h"

#define TICK_NS (100 * NS_PER_MS)

enum {
    TICKS = 1300, /* Past a minute, so that the ring of samples has wrapped. */
    TIMED_TICKS = 600,
    TICKS_PER_SCRAPE = 10,
};

static uint64_t made_up_ns;

ssize_t __real_os_perf_read(int fd, void *buffer, size_t size);
ssize_t __wrap_os_perf_read(int fd, void *buffer, size_t size);

ssize_t __wrap_os_perf_read(int fd, void *buffer, size_t size) {
    GroupReading *reading = buffer;
    if (made_up_ns == 0)
        return __real_os_perf_read(fd, buffer, size);
    reading->count = (size - offsetof(GroupReading, values)) / sizeof(reading->values[0]);
    reading->enabled_ns = made_up_ns;
    reading->running_ns = made_up_ns / 2;
    /* Rates differ from read to read, or every branch on them would be predicted. */
    uint64_t jitter = (made_up_ns + (uint64_t)fd) * 0x9e3779b97f4a7c15 >> 40;
    for (size_t i = 0; i < reading->count; i++)
        reading->values[i] = (made_up_ns + jitter) >> i;
    return (ssize_t)size;
}

static int compare(const void *a, const void *b) {
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

static double median(double *values, size_t count) {
    qsort(values, count, sizeof(*values), compare);
    return values[count / 2];
}

static uint64_t cpu_time_ns(void) {
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return (uint64_t)now.tv_sec * NS_PER_SECOND + (uint64_t)now.tv_nsec;
}

static double microseconds_since(uint64_t start_ns) {
    return (double)(cpu_time_ns() - start_ns) / NS_PER_US;
}

static int measure(Sampler *sampler) {
    static double ticks[TIMED_TICKS], renders[TIMED_TICKS], packs[TIMED_TICKS];
    static char packed[8 << 20];
    RunInfo info;
    run_info_init(&info, 0);
    static Incidents incidents;
    Exporter exporter = {.sampler = sampler, .store = sampler->store, .incidents = &incidents, .info = &info};
    struct libdeflate_compressor *compressor = libdeflate_alloc_compressor(1);
    size_t scrapes = 0;
    double all_ticks = 0;
    for (int tick = TIMED_TICKS - TICKS; tick < TIMED_TICKS; tick++) {
        clock_pass(TICK_NS);
        made_up_ns += TICK_NS;
        uint64_t start_ns = cpu_time_ns();
        sampler_read(sampler, true);
        if (tick >= 0)
            all_ticks += ticks[tick] = microseconds_since(start_ns);
        if (tick < 0 || tick % TICKS_PER_SCRAPE != 0)
            continue;

        start_ns = cpu_time_ns();
        if (exporter_refresh(&exporter) < 0)
            return EXIT_FAILURE;
        renders[scrapes] = microseconds_since(start_ns);
        start_ns = cpu_time_ns();
        libdeflate_gzip_compress(compressor, exporter.body.data, exporter.body.length, packed, sizeof(packed));
        packs[scrapes++] = microseconds_since(start_ns);
    }
    printf("{\"tick\": %.1f, \"mean_tick\": %.1f, \"render\": %.1f, \"gzip\": %.1f, \"bytes\": %zu, \"series\": %zu}\n",
           median(ticks, TIMED_TICKS), all_ticks / TIMED_TICKS, median(renders, scrapes), median(packs, scrapes),
           exporter.body.length, sampler->store->series_count);
    libdeflate_free_compressor(compressor);
    exporter_done(&exporter);
    run_info_done(&info);
    return sampler->status.invalid_readings == 0 ? EXIT_SUCCESS : EXIT_FAILURE;
}

int main(int argc, char *argv[]) {
    static Arena arena;
    static Setup *setup;
    static Sampler *sampler;
    static Store store;
    SamplerOptions counting = {.store = &store, .access = &access_direct, .ticking_access = &access_direct};
    Options options;
    Error error = {"no event loop"};
    if (sd_event_new(&counting.loop) < 0 || options_parse(&arena, argc, argv, &options, &error) < 0 ||
        setup_load(&options, &access_direct, &setup, &error) < 0 || setup_resolve(setup, &access_direct, &error) < 0 ||
        setup_plan(setup, &access_direct, &(Privilege){0}, &error) < 0 ||
        sampler_new(&counting, setup, UINT64_MAX, &sampler, &error) < 0) {
        fprintf(stderr, "own-work: %s\n", error.message);
        return EXIT_FAILURE;
    }
    int status = measure(sampler);
    sampler_free(sampler);
    sd_event_unref(counting.loop);
    return status;
}
