/* fill-archive TEMPLATE DIRECTORY SECONDS: has the daemon's own archiver write made-up history, and prints its cost.
 * The CPUs and events are those of the history file TEMPLATE. Each rate has noise in each sample, and a drift. */

#include <time.h>

#include "common/base/text.h"
#include "common/linux/os.h"
#include "daemon/archiver/archiver.h"
#include "daemon/control/saved-file.h"
#include "daemon/store/budget.h"
#include "daemon/store/charging.h"
#include "daemon/store/target-labels.h"
#include "tests/findings/dice.h"
#include "tests/sim/kernel/require.h"

#define SAMPLE_NS (100 * NS_PER_MS)
#define SAMPLE_NOISE 0.2
#define SECOND_NOISE 0.1

enum {
    SERVICES = 100,
    PROCESSES = 16,
    TARGETS = SERVICES + PROCESSES,
    MOST_SERIES = 64,
    MOST_PLACES = 1024,
};

static Store store;
static Dice dice = {1};
static Target *targets[TARGETS];
static double usual[MOST_SERIES][MOST_PLACES], lately[MOST_SERIES][MOST_PLACES];

static void set_up_store(const Store *template) {
    Measures measures = {0};
    Ratios ratios = {0};
    size_t cells = 0;
    for (size_t i = 0; i < template->cpus.count; i++)
        REQUIRE(store_add_lane(&store, SCOPE_CPU, &(Lane){.place = template->cpus.items[i].place, .wanted = true}) >= 0,
                "out of memory");
    LIST_EACH(measure, template->measures.list) {
        Series *series = NULL;
        REQUIRE(measures_add(&measures, &measure) >= 0, "out of memory");
        if (measure.formula)
            continue;
        REQUIRE(store_hold_series(&store, &(SeriesKey){measure.name, "", measure.scope, measure.meaning}, &series) >= 0,
                "out of memory");
        cells += measure.scope == SCOPE_CPU ? row_width(store.cpus.count) : 0;
    }
    const RetentionWish wish = {{NS_PER_MINUTE, 3 * NS_PER_MINUTE, NS_PER_HOUR}, 256 << 20, SAMPLE_NS, SAMPLE_NS, 0};
    Retention retention = budget_retention(&store, &wish, cells, true);
    REQUIRE(ratios_hold(&ratios, &store, &measures) >= 0 && store_fit(&store, &retention, wish.memory_limit) >= 0,
            "out of memory");
    REQUIRE(store.series_count <= MOST_SERIES && store.cpus.count <= MOST_PLACES, "the template is too large");

    const uint64_t now_ns = os_now_ns();
    uint64_t minute_ns = timeline_next_step(&template->timeline, template->timeline.end_ns, NS_PER_MINUTE);
    store_switch_series(&store, &measures, &ratios, now_ns);
    store_start(&store, now_ns);
    store_follow_wall_clock(&store, timeline_wall_ns(&template->timeline, minute_ns) - (int64_t)now_ns);
}

static void begin_targets(void) {
    for (size_t i = 0; i < TARGETS; i++) {
        char unit[64], path[96];
        text_format(unit, sizeof(unit), "%016jx.service", (uintmax_t)dice_bits(&dice));
        text_format(path, sizeof(path), i < SERVICES ? "/system.slice/%s" : "%.12s:4711", unit);
        const TargetLabel labels[] = {{"title", unit}, {"kind", "service"}, {"unit", unit}};
        CLEANUP(target_name_unref)
        TargetName *name = i < SERVICES ? target_name_new(TARGET_KIND_CGROUP, path, labels, ELEMENTS(labels))
                                        : target_name_of_process(path, targets[i - SERVICES]->name);
        REQUIRE(name && store_begin_target(&store, name, store.timeline.end_ns, &targets[i]) >= 0, "out of memory");
    }
    for (size_t i = 0; i < store.series_count; i++) {
        double scale = dice_scale(&dice, 1e3, 1e8);
        for (size_t place = 0; place < MOST_PLACES; place++)
            usual[i][place] = scale * dice_scale(&dice, 0.1, 1);
    }
}

static void count_series(size_t index, bool begins_second) {
    Series *series = store.series[index];
    bool of_targets = series->key.scope == SCOPE_CGROUP;
    for (size_t place = 0; place < (of_targets ? TARGETS : store.cpus.count); place++) {
        if (begins_second)
            lately[index][place] = usual[index][place] * dice_factor(&dice, SECOND_NOISE);
        double count = round(lately[index][place] * dice_factor(&dice, SAMPLE_NOISE));
        /* A CPU's own clock is read a few microseconds off the row's. */
        float own_ns = (float)(SAMPLE_NS + 10000 * dice_normal(&dice));
        if (of_targets)
            target_add(&store, targets[place], series, &(Work){count, .times = {SAMPLE_NS, SAMPLE_NS}});
        else
            lane_add(&series->machine.lanes[place], count, own_ns, own_ns);
    }
}

static void pass_a_second(void) {
    for (int sample = 0; sample < 10; sample++) {
        for (size_t i = 0; i < store.series_count; i++)
            if (!series_is_range(store.series[i]))
                count_series(i, sample == 0);
        store_end_row(&store, store.timeline.end_ns + SAMPLE_NS);
        store_commit(&store, settling_ns(SAMPLE_NS));
    }
    store_expire(&store, store.timeline.end_ns);
}

static double cpu_seconds(void) {
    struct timespec time;
    clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &time);
    return (double)time.tv_sec + (double)time.tv_nsec / NS_PER_SECOND;
}

/* What the kernel has sent, or will send, to the disk for us. */
static unsigned long long written_bytes(void) {
    CLEANUP(fclose) FILE *file = fopen("/proc/self/io", "re");
    for (char line[64]; file && fgets(line, sizeof(line), file);)
        if (text_after(line, "write_bytes: "))
            return strtoull(text_after(line, "write_bytes: "), NULL, 10);
    return 0;
}

static json_t *describe(void *template) {
    return json_incref(((SavedFile *)template)->status);
}

int main(int argc, char **argv) {
    static SavedFile template;
    static Incidents incidents;
    Error error;
    Archiver *archiver = NULL;
    sd_event *loop = NULL;
    REQUIRE(argc == 4, "usage: fill-archive TEMPLATE DIRECTORY SECONDS");
    REQUIRE(saved_file_open(&template, argv[1], &error) >= 0, "%s", error.message);
    set_up_store(&template.store);
    begin_targets();
    REQUIRE(sd_event_new(&loop) >= 0 && archiver_new(argv[2], getuid(), getgid(), &archiver) >= 0, "out of memory");
    archiver_set_limits(archiver, 14, 512 << 20);
    REQUIRE(archiver_start(archiver, &(ArchiverOptions){loop, &store, &incidents, describe, NULL, &template}) >= 0,
            "no thread");
    const Archive *archive = archiver_archive(archiver);
    worker_drain(archive->worker);

    double spent = 0;
    unsigned long long written_before = written_bytes();
    for (long second = strtol(argv[3], NULL, 10); second > 0; second--) {
        pass_a_second();
        double before = cpu_seconds();
        archiver_each_second(archiver, SAMPLE_NS);
        worker_drain(archive->worker);
        spent += cpu_seconds() - before;
    }
    REQUIRE(!archive->problem.text[0], "%s", archive->problem.text);
    printf("{\"cpu_seconds\": %f, \"written_bytes\": %llu, \"series\": %zu}\n", spent, written_bytes() - written_before,
           store.series_count);
    archiver_free(archiver);
    store_done(&store);
    saved_file_done(&template);
    sd_event_unref(loop);
    return 0;
}
