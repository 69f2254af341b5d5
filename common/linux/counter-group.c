#include "common/linux/counter-group.h"

#include <assert.h>
#include <errno.h>
#include <inttypes.h>
#include <stddef.h>

#include "common/base/text.h"
#include "common/linux/os.h"

#define MOST_RETRIES 100
#define RETRY_AFTER_US 200

EncodingText encoding_format(const Encoding *encoding) {
    char extra[2][32] = {"", ""};
    for (int i = 1; i <= 2; i++)
        if (encoding->config[i])
            text_format(extra[i - 1], sizeof(extra[0]), ",config%d=0x%" PRIx64, i, encoding->config[i]);

    uint32_t excluded = encoding->exclusions;
    EncodingText result;
    text_format(result.text, sizeof(result.text), "type=%" PRIu32 ",config=0x%" PRIx64 "%s%s%s%s%s%s%s%s",
                encoding->type, encoding->config[0], extra[0], extra[1], excluded & EXCLUDE_USER ? ",exclude_user" : "",
                excluded & EXCLUDE_KERNEL ? ",exclude_kernel" : "", excluded & EXCLUDE_HYPERVISOR ? ",exclude_hv" : "",
                excluded & EXCLUDE_GUEST ? ",exclude_guest" : "", excluded & EXCLUDE_HOST ? ",exclude_host" : "",
                excluded & EXCLUDE_IDLE ? ",exclude_idle" : "");
    return result;
}

struct perf_event_attr encoding_attributes(const Encoding *encoding) {
    return (struct perf_event_attr){
        .size = sizeof(struct perf_event_attr),
        .type = encoding->type,
        .config = encoding->config[0],
        .config1 = encoding->config[1],
        .config2 = encoding->config[2],
        .exclude_user = !!(encoding->exclusions & EXCLUDE_USER),
        .exclude_kernel = !!(encoding->exclusions & EXCLUDE_KERNEL),
        .exclude_hv = !!(encoding->exclusions & EXCLUDE_HYPERVISOR),
        .exclude_guest = !!(encoding->exclusions & EXCLUDE_GUEST),
        .exclude_host = !!(encoding->exclusions & EXCLUDE_HOST),
    };
}

static int open_member(const GroupRequest *request, const Encoding *encoding, int leader_fd) {
    bool leads = leader_fd < 0;
    struct perf_event_attr attr = encoding_attributes(encoding);
    attr.read_format = PERF_FORMAT_GROUP | PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING;
    /* Siblings open enabled, as the kernel leaves disabled ones out when it checks that a group fits. */
    attr.disabled = leads;
    attr.pinned = leads && request->pinned;
    attr.exclusive = leads && request->exclusive;
    attr.enable_on_exec = leads && request->start_on_exec;
    attr.inherit = request->inherit;
    if (request->target == TARGET_CGROUP)
        return os_perf_open(&attr, request->cgroup_fd, request->cpu, leader_fd, PERF_FLAG_PID_CGROUP);
    return os_perf_open(&attr, request->target == TARGET_TASK ? request->pid : -1, request->cpu, leader_fd, 0);
}

int counter_group_open(const GroupRequest *request, int *fds, size_t *ret_failed) {
    assert(request->count > 0 && request->count <= GROUP_MAX_EVENTS);
    for (size_t i = 0; i < request->count; i++) {
        int fd = open_member(request, &request->events[i], i == 0 ? -1 : fds[0]);
        if (fd < 0) {
            counter_group_close(fds, i);
            *ret_failed = i;
            return fd;
        }
        fds[i] = fd;
    }

    int r = request->start_on_exec ? 0 : os_perf_ioctl(fds[0], PERF_EVENT_IOC_ENABLE);
    if (r < 0) {
        counter_group_close(fds, request->count);
        *ret_failed = 0;
    }
    return r;
}

void counter_group_close(const int *fds, size_t count) {
    /* The leader last, or its siblings would each be scheduled as a group of their own. */
    while (count > 0)
        os_close(fds[--count]);
}

int counter_group_read(int leader_fd, size_t count, GroupReading *reading) {
    size_t size = group_reading_size(count);
    ssize_t length = os_perf_read(leader_fd, reading, size);
    /* An inherited group cannot be read while a descendant's copy of it is half built or half gone. That passes. */
    for (int retries = 0; length == -ECHILD && retries < MOST_RETRIES; retries++) {
        usleep(RETRY_AFTER_US);
        length = os_perf_read(leader_fd, reading, size);
    }
    if (length <= 0)
        return length == 0 ? -EBUSY : (int)length;
    return (size_t)length == size && reading->count == count ? 0 : -ENODEV;
}
