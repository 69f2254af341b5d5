#pragma once

/* What a cgroup or a process is called. A name never changes, and is shared by counting references: a query can keep
 * it after the store has let the target go. */

#include <stdbool.h>

#include "common/base/macros.h"

typedef enum TargetKind {
    TARGET_KIND_CGROUP,
    TARGET_KIND_PROCESS,
    TARGET_KIND_COUNT,
} TargetKind;

/* Its name is that of a field of Column in io.pmud.varlink. */
typedef struct TargetLabel {
    const char *name;
    const char *value;
} TargetLabel;

typedef struct TargetName {
    unsigned references;
    TargetKind kind;
    const char *id; /* With the kind, the target's key: a cgroup's path, or NAME:PID. */
    size_t bytes;
    size_t label_count;
    TargetLabel labels[];
} TargetName;

/* Copies the texts, which must be printable, and leaves out empty labels. NULL when memory runs out. */
TargetName *target_name_new(TargetKind kind, const char *id, const TargetLabel *labels, size_t label_count);
TargetName *target_name_ref(TargetName *name);
void target_name_unref(TargetName *name);
DEFINE_CLEANUP(TargetName *, target_name_unref);

/* Empty when it has no such label. */
const char *target_name_label(const TargetName *name, const char *label);
/* By kind, then by id. */
int target_name_compare(const TargetName *name, TargetKind kind, const char *id);
/* With their labels. */
bool target_names_equal(const TargetName *a, const TargetName *b);
