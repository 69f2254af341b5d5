/* A process that is older than the sampling is read from /proc when it first matters. From there on, and for every
 * new process, the records of fork, exec and mmap tell all, so a process need not be alive when its turn comes.
 *
 * /proc shows the present, and we are some milliseconds behind it. Whatever the records that are still to be taken
 * have changed is therefore struck out of what it shows. */

#include "clients/pmctl/commands/hotspots/processes.h"

#include <errno.h>
#include <search.h>
#include <sys/sysmacros.h>

#include "common/base/text.h"
#include "common/linux/os.h"

typedef struct ProcessUpdate {
    Processes *processes;
    Process *process;
    uint64_t wall_ns;
} ProcessUpdate;

static int compare_pids(const void *a, const void *b) {
    pid_t left = ((const Process *)a)->now.pid, right = ((const Process *)b)->now.pid;
    return (left > right) - (left < right);
}

static Process *find(const Processes *processes, pid_t pid) {
    Process **found = tfind(&(Process){.now.pid = pid}, &processes->by_pid, compare_pids);
    return found ? *found : NULL;
}

static void process_free(void *item) {
    Process *process = item;
    address_space_done(&process->code);
    free(process);
}

static void forget(Processes *processes, Process *process) {
    tdelete(process, &processes->by_pid, compare_pids);
    process_free(process);
}

void processes_done(Processes *processes) {
    tdestroy(processes->by_pid, process_free);
    processes->by_pid = NULL;
    arena_done(&processes->labels);
}

static void rename_process(Process *process, const char *name) {
    text_format(process->now.name, sizeof(process->now.name), "%s", name);
    process->label = NULL;
}

static Process *add(Processes *processes, pid_t pid, const char *name) {
    Process *process = malloc(sizeof(*process));
    if (!process)
        return NULL;
    *process = (Process){.now.pid = pid, .root_fd = -1, .is_wanted = processes->only == 0 || pid == processes->only};
    rename_process(process, name);
    if (tsearch(process, &processes->by_pid, compare_pids))
        return process;
    free(process);
    return NULL;
}

static Process *find_or_add(Processes *processes, pid_t pid) {
    Process *process = find(processes, pid);
    if (process)
        return process;
    char name[PROCESS_NAME_SIZE] = "(exited)";
    if (pid == 0)
        text_format(name, sizeof(name), "%s", proc_sees_all_processes() ? "(idle)" : "(outside)");
    else
        proc_read_name(pid, name);
    return add(processes, pid, name);
}

static bool is_wanted(const Processes *processes, pid_t pid) {
    const Process *process = find(processes, pid);
    return process ? process->is_wanted : processes->only == 0 || pid == processes->only;
}

static void update_root(Processes *processes, Process *process, pid_t tid) {
    int root_fd = code_files_root_of(processes->files, tid);
    if (root_fd >= 0)
        process->root_fd = root_fd;
}

static bool has_file(const MappedRange *range) {
    /* Only a process of our own word size has our vDSO. */
    if (text_equal(range->path, "[vdso]"))
        return (range->start > UINT32_MAX) == (sizeof(void *) > sizeof(uint32_t));
    return range->inode != 0 && !text_after(range->path, "/dev/zero") && !text_after(range->path, "/anon_hugepage") &&
           !text_after(range->path, "/SYSV");
}

static int add_range(const MappedRange *range, void *userdata) {
    const ProcessUpdate *update = userdata;
    Mapping mapping = {.start = range->start, .end = range->end, .offset = range->offset};
    if (has_file(range)) {
        FileIdentity identity = {range->device, range->inode, range->generation};
        mapping.file = code_files_find(update->processes->files, identity, range->path, update->wall_ns);
        if (!mapping.file)
            return -ENOMEM;
    }
    return address_space_add(&update->process->code, mapping);
}

static int strike_out_the_future(UNUSED PerfRing *ring, const RecordHeader *record, void *userdata) {
    Process *process = userdata;
    const MappingRecord *mapping = (const void *)record;
    const TaskRecord *task = (const void *)record;
    bool execs = record->type == PERF_RECORD_COMM && (record->misc & PERF_RECORD_MISC_COMM_EXEC) &&
                 ((const NameRecord *)(const void *)record)->pid == process->now.pid;
    bool pid_is_reused = record->type == PERF_RECORD_FORK && task->tid == process->now.pid;
    if (execs || pid_is_reused)
        address_space_done(&process->code);
    if (record->type == PERF_RECORD_MMAP2 && mapping->pid == process->now.pid)
        return address_space_remove(&process->code, mapping->start, mapping->start + mapping->length);
    return 0;
}

static int learn_code(Processes *processes, Process *process, pid_t tid) {
    if (process->code_is_known || tid <= 0)
        return 0;
    process->code_is_known = true;
    update_root(processes, process, tid);
    int r = proc_list_code(tid, add_range, &(ProcessUpdate){processes, process, os_wall_ns()});
    if (r == -ENOMEM)
        return r;
    processes->maps_were_denied |= r == -EACCES || r == -EPERM;
    return process->code.count > 0 ? rings_peek(processes->rings, strike_out_the_future, process) : 0;
}

static void open_mapped_file(Processes *processes, Process *process, pid_t tid, Mapping *mapping) {
    if (mapping->file->fd >= 0 || mapping->open_was_tried)
        return;
    mapping->open_was_tried = true;
    update_root(processes, process, tid);
    code_file_open(processes->files, mapping->file, (FileUse){tid, mapping->start, mapping->end, process->root_fd});
}

static int follow_fork(Processes *processes, const TaskRecord *record) {
    bool is_thread = record->pid != record->tid;
    if (is_thread || record->pid <= 0)
        return 0;
    Process *previous = find(processes, record->pid);
    if (previous)
        forget(processes, previous);
    if (!is_wanted(processes, record->parent_pid))
        return 0;

    Process *parent = find_or_add(processes, record->parent_pid);
    if (!parent || learn_code(processes, parent, record->parent_tid) < 0)
        return -ENOMEM;
    Process *child = add(processes, record->pid, parent->now.name);
    if (!child)
        return -ENOMEM;
    child->is_wanted = true;
    child->root_fd = parent->root_fd;
    /* A parent that has left us nothing may have a child that is still there to be read. */
    child->code_is_known = parent->code.count > 0;
    return address_space_copy(&child->code, &parent->code);
}

static int follow_name(Processes *processes, const NameRecord *record) {
    bool execs = record->header.misc & PERF_RECORD_MISC_COMM_EXEC;
    if (record->pid != record->tid || record->pid <= 0 || !is_wanted(processes, record->pid))
        return 0;
    Process *process = find(processes, record->pid) ?: add(processes, record->pid, record->name);
    if (!process)
        return -ENOMEM;
    rename_process(process, record->name);
    if (execs) {
        address_space_done(&process->code);
        process->code_is_known = true;
        process->has_exited = false;
        process->generated = NULL;
    }
    return 0;
}

static int follow_mapping(Processes *processes, const MappingRecord *record) {
    Process *process = find(processes, record->pid);
    if (!process || !process->code_is_known)
        return 0;
    MappedRange range = {
        .start = record->start,
        .end = record->start + record->length,
        .offset = record->offset,
        .device = makedev(record->major, record->minor),
        .inode = record->inode,
        .generation = record->generation,
        .path = record->path,
    };
    uint64_t wall_ns = record_time(&record->header) + (os_wall_ns() - record_clock_ns());
    int r = add_range(&range, &(ProcessUpdate){processes, process, wall_ns});

    /* By its first sample, the process and the file may both be gone. */
    Mapping *mapping = r < 0 ? NULL : address_space_find(&process->code, range.start);
    if (mapping && mapping->file && code_files_have_room(processes->files))
        open_mapped_file(processes, process, record->tid, mapping);
    return r;
}

/* Other threads may run on. Their next sample has the code read again. */
static void follow_exit(Processes *processes, const TaskRecord *record) {
    Process *process = record->pid == record->tid ? find(processes, record->pid) : NULL;
    if (!process)
        return;
    address_space_done(&process->code);
    process->code_is_known = false;
    process->has_exited = true;

    pid_t *slot = &processes->exited[processes->exit_count++ % REMEMBERED_EXITS];
    Process *oldest = find(processes, *slot);
    if (oldest && oldest != process && oldest->has_exited)
        forget(processes, oldest);
    *slot = record->pid;
}

static void doubt_code(const void *node, VISIT visit, UNUSED int depth) {
    Process *process = *(Process *const *)node;
    if (visit != postorder && visit != leaf)
        return;
    address_space_done(&process->code);
    process->code_is_known = false;
}

int processes_follow(Processes *processes, const RecordHeader *record) {
    const void *fields = record;
    switch (record->type) {
    case PERF_RECORD_FORK:
        return follow_fork(processes, fields);
    case PERF_RECORD_COMM:
        return follow_name(processes, fields);
    case PERF_RECORD_MMAP2:
        return follow_mapping(processes, fields);
    case PERF_RECORD_EXIT:
        follow_exit(processes, fields);
        return 0;
    case PERF_RECORD_LOST:
        /* Any process may have run another program unseen. */
        twalk(processes->by_pid, doubt_code);
        return 0;
    default:
        return 0;
    }
}

int processes_of_sample(Processes *processes, const SampleRecord *sample, Process **ret) {
    *ret = NULL;
    if (!is_wanted(processes, sample->pid))
        return 0;
    Process *process = find_or_add(processes, sample->pid);
    if (!process)
        return -ENOMEM;
    if (!process->label) {
        ProcessLabel *label = ARENA_NEW(&processes->labels, ProcessLabel);
        if (!label)
            return -ENOMEM;
        *label = process->now;
        process->label = label;
    }
    *ret = process;
    return 0;
}

int process_locate(Processes *processes, Process *process, pid_t tid, uint64_t address, CodePlace *ret) {
    int r = learn_code(processes, process, tid);
    if (r < 0)
        return r;
    Mapping *mapping = address_space_find(&process->code, address);
    if (!mapping) {
        *ret = (CodePlace){processes->files->unknown, 0};
        return 0;
    }
    if (mapping->file)
        open_mapped_file(processes, process, tid, mapping);
    if (mapping->file && mapping->file->kind != CODE_GENERATED) {
        *ret = (CodePlace){mapping->file, address - mapping->start + mapping->offset};
        return 0;
    }

    if (!process->generated) {
        update_root(processes, process, tid);
        process->generated = code_files_add_generated(processes->files, tid, process->root_fd);
    }
    *ret = (CodePlace){process->generated, address};
    return process->generated ? 0 : -ENOMEM;
}
