/* The CPU time that the finder takes beside the store, on a large machine and with many busy cgroups, all with noisy
 * rates. A tenth of the cgroups step near the end. It prints a line of JSON.
 *
 *     cost CPUS CGROUPS SECONDS */

#include <time.h>

#include "common/base/text.h"
#include "tests/findings/dice.h"
#include "tests/findings/stage.h"
#include "tests/sim/kernel/require.h"

static const double OF_A_CPU[EVENT_COUNT] = {2e8, 3e8, 2e5, 9e4, 500, 300};

static double cpu_time_us(void) {
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return (double)now.tv_sec * 1e6 + (double)now.tv_nsec / 1e3;
}

static void make_counts(Dice *dice, double scale, double counts[EVENT_COUNT]) {
    double load = scale * dice_factor(dice, 0.3);
    for (StageEvent event = 0; event < EVENT_COUNT; event++)
        counts[event] = OF_A_CPU[event] * load;
}

static void feed(Stage *stage, Dice *dice, Target **cgroups, size_t count, bool has_stepped) {
    double counts[EVENT_COUNT];
    for (size_t cpu = 0; cpu < stage->cpu_count; cpu++) {
        make_counts(dice, has_stepped ? 1.4 : 1, counts);
        stage_count_on_cpu(stage, cpu, counts);
    }
    for (size_t i = 0; i < count; i++) {
        make_counts(dice, (double)stage->cpu_count / (double)count * (has_stepped && i % 10 == 0 ? 5 : 1), counts);
        stage_count_in_target(stage, cgroups[i], counts, 1);
    }
}

int main(int argc, char **argv) {
    static Stage stage;
    REQUIRE(argc == 4, "usage: cost CPUS CGROUPS SECONDS");
    size_t count = strtoul(argv[2], NULL, 10);
    double seconds = strtod(argv[3], NULL), store_us = 0, finder_us = 0, longest_us = 0;
    CLEANUP(free) Target **cgroups = calloc(count + 1, sizeof(Target *));
    REQUIRE(cgroups, "out of memory");
    stage_init(&stage, strtoul(argv[1], NULL, 10));
    for (size_t i = 0; i < count; i++) {
        char path[64];
        text_format(path, sizeof(path), "/system.slice/app%zu.service", i);
        cgroups[i] = stage_begin_target(&stage, path, NULL);
    }

    for (Dice dice = {1}; stage_seconds(&stage) < seconds;) {
        double start_us = cpu_time_us();
        feed(&stage, &dice, cgroups, count, stage_seconds(&stage) > seconds - 50);
        stage_end_sample(&stage);
        double stored_us = cpu_time_us();
        finder_advance(stage.finder);
        double found_us = cpu_time_us();
        store_us += stored_us - start_us;
        finder_us += found_us - stored_us;
        longest_us = MAX(longest_us, found_us - stored_us);
    }
    printf("{\"store_us_a_second\": %.0f, \"finder_us_a_second\": %.0f, \"longest_us\": %.0f, \"incidents\": %zu}\n",
           store_us / seconds, finder_us / seconds, longest_us, stage.incidents.count);
    stage_done(&stage);
    return 0;
}
