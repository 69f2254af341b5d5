#pragma once

/* Every process as it was at the time of the record that is being taken. */

#include "clients/pmctl/commands/hotspots/address-space.h"
#include "clients/pmctl/commands/hotspots/proc.h"
#include "clients/pmctl/commands/hotspots/rings.h"

/* What a sample keeps of its process, which may end or exec. */
typedef struct ProcessLabel {
    pid_t pid;
    char name[PROCESS_NAME_SIZE];
} ProcessLabel;

typedef struct Process {
    ProcessLabel now;
    const ProcessLabel *label; /* A lasting copy of `now`, once it has a sample. */
    bool is_wanted;
    bool has_exited;
    bool code_is_known;
    AddressSpace code;
    int root_fd;         /* Borrowed, or -1. */
    CodeFile *generated; /* Or NULL, until a sample falls there. */
} Process;

enum {
    REMEMBERED_EXITS = 4096
};

/* Set the first three, and leave the rest zero. */
typedef struct Processes {
    CodeFiles *files;
    PerfRings *rings;
    pid_t only; /* As SampleTarget's `pid`. */

    Arena labels;
    void *by_pid;
    /* A process still runs in the kernel after its exit record, so its name is kept for a while. */
    pid_t exited[REMEMBERED_EXITS];
    size_t exit_count;
    bool maps_were_denied;
} Processes;

void processes_done(Processes *processes);

/* Takes any record but a sample. Returns 0 or -ENOMEM. */
int processes_follow(Processes *processes, const RecordHeader *record);

/* The process of a sample, with its label; NULL for one that is not wanted. Returns 0 or -ENOMEM. */
int processes_of_sample(Processes *processes, const SampleRecord *sample, Process **ret);

/* A place in a file, or an address where there is none. */
typedef struct CodePlace {
    CodeFile *file;
    uint64_t offset;
} CodePlace;

/* Where an address of user space lies. The file is `unknown` where no code is mapped. Returns 0 or -ENOMEM. */
int process_locate(Processes *processes, Process *process, pid_t tid, uint64_t address, CodePlace *ret);
