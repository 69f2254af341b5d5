/* The floor for a tick: sleep 10 ms, read one group of five software events on each CPU, and nothing else. */

#include <time.h>

#include "common/linux/counter-group.h"
#include "common/linux/cpu-list.h"
#include "common/linux/os.h"
#include "common/linux/topology.h"

static const uint64_t EVENTS[] = {PERF_COUNT_SW_PAGE_FAULTS, PERF_COUNT_SW_CONTEXT_SWITCHES,
                                  PERF_COUNT_SW_CPU_MIGRATIONS, PERF_COUNT_SW_PAGE_FAULTS_MIN,
                                  PERF_COUNT_SW_PAGE_FAULTS_MAJ};

int main(void) {
    static int leaders[CPU_LIMIT];
    size_t count = 0, failed;
    CpuList online;
    if (cpu_list_read(CPU_DIRECTORY "/online", &online) < 0)
        return EXIT_FAILURE;
    CPU_LIST_FOREACH(cpu, &online) {
        GroupRequest request = {.cpu = cpu, .count = ELEMENTS(EVENTS)};
        int fds[ELEMENTS(EVENTS)];
        for (size_t i = 0; i < ELEMENTS(EVENTS); i++)
            request.events[i] = (Encoding){.type = PERF_TYPE_SOFTWARE, .config = {EVENTS[i]}};
        if (counter_group_open(&request, fds, &failed) < 0)
            return EXIT_FAILURE;
        leaders[count++] = fds[0];
    }

    for (uint64_t due_ns = os_now_ns() - CLOCK_ORIGIN_NS;;) {
        GroupReading reading;
        due_ns += 10 * NS_PER_MS;
        struct timespec due = {(time_t)(due_ns / NS_PER_SECOND), (long)(due_ns % NS_PER_SECOND)};
        clock_nanosleep(CLOCK_BOOTTIME, TIMER_ABSTIME, &due, NULL);
        for (size_t i = 0; i < count; i++)
            if (counter_group_read(leaders[i], ELEMENTS(EVENTS), &reading) < 0)
                return EXIT_FAILURE;
    }
}
