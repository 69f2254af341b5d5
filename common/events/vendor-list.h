#pragma once

/* The text of a vendor's list: the names and codes of one CPU's events. docs/vendor-names.md has the format.
 * A list has thousands of events, and a configuration names a few. So it is read in place, and never loaded. */

#include "common/base/arena.h"
#include "common/base/buffer.h"
#include "common/base/error.h"

/* The [pmu] section of the events that a CPU's only core type counts, whatever the kernel calls its PMU. */
#define VENDOR_CORE_PMU "cpu"

enum {
    VENDOR_MAX_NAME = 160,
    VENDOR_MAX_TERMS = 200,
    VENDOR_MAX_WORD = 31, /* A PMU or a unit. */
    VENDOR_MAX_LINE = 2047,
};

typedef struct VendorEvent {
    char name[VENDOR_MAX_NAME + 1];
    char pmu[VENDOR_MAX_WORD + 1];
    char terms[VENDOR_MAX_TERMS + 1]; /* As between the slashes of pmu/event=0xd1,umask=0x20/. */
    char unit[VENDOR_MAX_WORD + 1];
    double scale;
} VendorEvent;

typedef struct VendorReader {
    const char *path;
    const char *rest; /* Borrowed: the text that is not read yet. */
    size_t line;
    char models[VENDOR_MAX_LINE + 1];
    char source[VENDOR_MAX_LINE + 1];
    /* The current [pmu], and the last line of the form NAME.*: what the lines that start with a dot add to. */
    VendorEvent stem;
} VendorReader;

/* Whether the text means to be a vendor's list, as opposed to another event table. */
bool vendor_list_begins(const char *text);

/* Reads the header. Like the next two, it fails with -EINVAL, the file, the line and the cause. */
int vendor_reader_open(VendorReader *reader, const char *path, const char *text, Error *error);
/* Reads on to the next event of this name, in any letter case, or with NULL to the next of any. The lines of other
 * events are not checked. Returns 1, or 0 at the end. */
int vendor_reader_next(VendorReader *reader, const char *name, VendorEvent *ret, Error *error);
/* Reads all of the text, and leaves the header in `reader`. */
int vendor_list_check(VendorReader *reader, const char *path, const char *text, size_t length, Error *error);

/* What a list can hold. The first also stands for a PMU, when that is no glob. */
bool vendor_name_is_valid(const char *name);
bool vendor_terms_are_valid(const char *terms);
/* Sets the scale and the unit from text such as "64Bytes". Returns false when it is not of that form. */
bool vendor_event_set_scale(VendorEvent *event, const char *text);
