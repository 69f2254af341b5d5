#pragma once

/* What a running daemon has learnt or been told beyond its files. It is plain data: a change is made on a copy, and
 * takes effect only if the plan that is made from the copy does. */

#include "daemon/config/config.h"
#include "daemon/plan/layout.h"

enum {
    MAX_ADDITIONS = 32,
    ADDITION_MAX_TEXT = 511,
    MAX_FALSE_COUNTERS = 64,
};

/* From `pmctl add`. It outlasts a reload. */
typedef struct Addition {
    char text[ADDITION_MAX_TEXT + 1]; /* One event, {group}, metric or profile. */
    uint64_t until_ns;
} Addition;

typedef enum Falsehood {
    READS_ZERO,
    READS_ALL_SLOTS,
} Falsehood;

/* A code that opens and runs, but was seen not to count what it should. A reload tries it again. */
typedef struct FalseCounter {
    int core_type;
    Encoding encoding;
    Falsehood falsehood;
} FalseCounter;

typedef struct Amendments {
    Addition additions[MAX_ADDITIONS];
    size_t addition_count;
    FalseCounter false_counters[MAX_FALSE_COUNTERS];
    size_t false_counter_count;
} Amendments;

/* Splits a list as for -e into the texts of its items. */
int additions_split(Arena *arena, const char *list, StringList *ret, Error *error);
/* NULL when there is none with this text. */
const Addition *additions_find(const Amendments *amendments, const char *text);
/* One that is there already gets the new end. */
int additions_put(Amendments *amendments, const char *text, uint64_t until_ns, Error *error);
void additions_remove(Amendments *amendments, const char *text);
/* Returns whether there were any. */
bool additions_remove_expired(Amendments *amendments, uint64_t now_ns);

/* Extends the lists of `config`. They are copied first, so a Config that this one is a copy of stays as it is. */
int additions_apply(const Amendments *amendments, Arena *arena, const Catalog *catalog, Config *config, Error *error);

/* What has become of additions in a plan. */
typedef struct AdditionReport {
    StringList counted;  /* Names of events and metrics. */
    StringList problems; /* For each of the others, "NAME: reason". */
} AdditionReport;

/* Appends to `report`. Returns 0 or -ENOMEM. */
int addition_report(const char *text, const Catalog *catalog, const Layout *layout, Arena *arena,
                    AdditionReport *report);

/* Marks their codes as missing, with the likely cause. */
void false_counters_apply(const Amendments *amendments, const Machine *machine, Layout *layout);
