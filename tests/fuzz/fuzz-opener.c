/* Whatever request arrives, what the opener's policy lets through is harmless. */

#include <fnmatch.h>
#include <linux/perf_event.h>

#include "daemon/opener/policy.h"
#include "tests/fuzz/fuzz.h"

/* The PMUs of machine.py that only count. It has a kprobe PMU and an intel_pt too. */
static bool only_counts(const Encoding *event) {
    static const uint32_t types[] = {
        PERF_TYPE_HARDWARE, PERF_TYPE_TRACEPOINT, PERF_TYPE_HW_CACHE, PERF_TYPE_RAW, 10, 11, 12, 20, 21, 29};
    for (size_t i = 0; i < ELEMENTS(types); i++)
        if (event->type == types[i])
            return true;
    return event->type == PERF_TYPE_SOFTWARE && event->config[0] != PERF_COUNT_SW_BPF_OUTPUT;
}

static void check_allowed(const OpenerRequest *request) {
    switch (request->operation) {
    case OPENER_OPEN_GROUP:
        REQUIRE(request->count > 0 && request->count <= GROUP_MAX_EVENTS && request->cpu >= 0, "a malformed group");
        for (size_t i = 0; i < request->count; i++)
            REQUIRE(only_counts(&request->events[i]), "type %u was allowed", request->events[i].type);
        break;
    case OPENER_TRACEPOINT_ID:
        REQUIRE(!strpbrk(request->name, "/."), "%s leads out of tracefs", request->name);
        break;
    case OPENER_OPEN_FILE:
        REQUIRE(text_equal(request->name, "/etc/p.conf") || text_equal(request->name, "/etc/p.d") ||
                    fnmatch("/etc/p.d/*.conf", request->name, FNM_PATHNAME) == 0,
                "%s was allowed", request->name);
        break;
    case OPENER_LOAD_BPF:
        break;
    case OPENER_HOOK_BPF:
        REQUIRE(request->flags <= 3, "hooks %u were allowed", request->flags);
        break;
    default:
        REQUIRE(request->operation == OPENER_REMOVE_SOCKET, "operation %u was allowed", request->operation);
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    const OpenerPolicy policy = {.files = {(const char *[]){"/etc/p.conf"}, 1},
                                 .directories = {(const char *[]){"/etc/p.d"}, 1}};
    OpenerRequest request = {0};
    memcpy(&request, data, MIN(size, sizeof(request)));
    REQUIRE(size == sizeof(request) || opener_policy_check(&policy, &request, size) == -EBADMSG, "a wrong size passed");
    /* And as if zeros had filled it up, which keeps the inputs short. */
    if (opener_policy_check(&policy, &request, sizeof(request)) == 0)
        check_allowed(&request);
    return 0;
}
