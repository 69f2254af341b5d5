#pragma once

/* The records that the kernel writes for the events of sampling.c, as linux/perf_event.h describes them. */

#include <linux/perf_event.h>
#include <stdint.h>
#include <string.h>

#define SAMPLE_FIELDS (PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME)

typedef struct perf_event_header RecordHeader;

typedef struct SampleRecord {
    RecordHeader header;
    uint64_t address;
    int32_t pid, tid;
    uint64_t time_ns;
    /* Only with PERF_SAMPLE_CALLCHAIN. */
    uint64_t chain_length;
    uint64_t chain[];
} SampleRecord;

/* PERF_RECORD_MMAP2 */
typedef struct MappingRecord {
    RecordHeader header;
    int32_t pid, tid;
    uint64_t start, length, offset;
    uint32_t major, minor;
    uint64_t inode, generation;
    uint32_t protection, flags;
    char path[];
} MappingRecord;

/* PERF_RECORD_COMM */
typedef struct NameRecord {
    RecordHeader header;
    int32_t pid, tid;
    char name[];
} NameRecord;

/* PERF_RECORD_FORK and PERF_RECORD_EXIT */
typedef struct TaskRecord {
    RecordHeader header;
    int32_t pid, parent_pid, tid, parent_tid;
} TaskRecord;

typedef struct LostRecord {
    RecordHeader header;
    uint64_t id, count;
} LostRecord;

/* By CLOCK_MONOTONIC. Every record but a sample ends with its time. */
static inline uint64_t record_time(const RecordHeader *record) {
    if (record->type == PERF_RECORD_SAMPLE)
        return ((const SampleRecord *)(const void *)record)->time_ns;
    uint64_t time_ns;
    memcpy(&time_ns, (const char *)record + record->size - sizeof(time_ns), sizeof(time_ns));
    return time_ns;
}
