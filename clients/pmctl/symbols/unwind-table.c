#include "clients/pmctl/symbols/unwind-table.h"

#include <stdbool.h>
#include <stddef.h>
#include <string.h>

/* The one form that linkers write: version 1, with 32-bit numbers, and entries that are relative to the header. */
static const unsigned char USUAL_FORM[] = {1, 0x1b, 0x03, 0x3b};

typedef struct TableHeader {
    unsigned char form[sizeof(USUAL_FORM)];
    int32_t frames;
    uint32_t count;
} TableHeader;

/* Sorted by `function`. */
typedef struct TableEntry {
    int32_t function, description;
} TableEntry;

/* The start of a frame description entry. `function` is relative to its own place. */
typedef struct FrameDescription {
    uint32_t length, common_part;
    int32_t function;
    uint32_t function_size;
} FrameDescription;

/* `distance` is from the header. */
static bool read_at(const UnwindTable *table, int64_t distance, void *ret, size_t size) {
    uint64_t offset = table->offset + (uint64_t)distance;
    if (offset > table->file_size || size > table->file_size - offset)
        return false;
    memcpy(ret, table->file + offset, size);
    return true;
}

uint64_t unwind_table_function_start(const UnwindTable *table, uint64_t address) {
    TableHeader header;
    if (!read_at(table, 0, &header, sizeof(header)) || memcmp(header.form, USUAL_FORM, sizeof(USUAL_FORM)) != 0)
        return address;

    int64_t wanted = (int64_t)(address - table->address);
    TableEntry entry, last_before = {0};
    for (int64_t low = 0, high = header.count; low < high;) {
        int64_t middle = (low + high) / 2;
        if (!read_at(table, (int64_t)sizeof(header) + middle * (int64_t)sizeof(entry), &entry, sizeof(entry)))
            return address;
        if (entry.function <= wanted) {
            last_before = entry;
            low = middle + 1;
        } else {
            high = middle;
        }
    }

    FrameDescription frame;
    if (last_before.description == 0 || !read_at(table, last_before.description, &frame, sizeof(frame)))
        return address;
    /* A description in another form disagrees with the table. */
    int64_t described =
        (int64_t)last_before.description + (int64_t)offsetof(FrameDescription, function) + frame.function;
    uint64_t start = table->address + (uint64_t)described;
    return described == last_before.function && address - start < frame.function_size ? start : address;
}
