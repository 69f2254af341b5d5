#pragma once

/* The event tables: portable events, metrics and profiles. docs/event-tables.md has the format. */

#include "common/base/string-list.h"
#include "common/events/event-list.h"
#include "common/events/formula.h"
#include "common/linux/machine.h"

#define PMUD_DEFAULT_TABLES "/etc/pmud/events.d"

typedef struct CpuSet {
    const char *id;
    const char *name;
    StringList patterns;
    const char *pmu; /* Or NULL for any core type. */
} CpuSet;

/* Optional texts are NULL. Without `cpus` it gives only the name's general meaning: `summary` and `unit`. */
typedef struct TableEvent {
    const char *name;
    const char *origin;
    StringList cpus;
    const char *summary;
    const char *unit;
    const char *spelling;
    double scale;
    const char *vendor_name;
    const char *libpfm;
    const char *counts;
    const char *omits;
    const char *source;
    const char *unavailable;
    bool verified;
    bool fallback;
    bool never_zero; /* Every workload causes some, so a total of 0 means that the counter does not count. */
} TableEvent;

/* It has a formula, or the reason why its `cpus` have none, or only the name's general meaning. */
typedef struct TableMetric {
    const char *name;
    const char *origin;
    StringList cpus;
    Formula formula;
    const char *unit;
    const char *summary;
    const char *reading; /* What to make of a value. */
    const char *unavailable;
} TableMetric;

typedef struct Profile {
    const char *name;
    const char *origin;
    const char *summary;
    EventList events;
    StringList metrics;
} Profile;

/* A vendor's list among a user's tables. Its events stay in the file, which is read again for each name. */
typedef struct ImportedList {
    const char *path;
    const char *models;
} ImportedList;

/* Lists are in file order, and a later entry wins. */
typedef struct Catalog {
    LIST(CpuSet *) cpu_sets;
    LIST(TableEvent *) events;
    LIST(TableMetric *) metrics;
    LIST(Profile *) profiles;
    LIST(ImportedList) imported_lists;
} Catalog;

typedef struct ShippedTable {
    const char *path;
    const char *text;
} ShippedTable;

/* Ended by a zeroed entry. */
extern const ShippedTable shipped_tables[];

/* The shipped tables, then the *.conf files of `directory`, unless that is NULL. */
int catalog_load(Arena *arena, const Access *access, const char *directory, Catalog *ret, Error *error);

/* IniKey parser for a Formula, and the check that a [metric] section had one. */
int ini_formula(const IniValue *value, void *field);
int table_metric_check(void *root, void *object, Error *error);

const CpuSet *catalog_cpu_set(const Catalog *catalog, const char *id);
bool cpu_set_matches(const CpuSet *set, const CoreType *core_type);
/* Appends the core PMUs that the tables tell apart for this model: none unless it is hybrid. Returns 0 or -ENOMEM. */
int catalog_core_pmus(const Catalog *catalog, Arena *arena, const CpuModel *model, StringList *pmus);

/* The entry with the name's general meaning, else any entry of that name, else NULL. Letter case does not matter. */
const TableEvent *catalog_event(const Catalog *catalog, const char *name);
/* How that core type counts it, or NULL. */
const TableEvent *catalog_event_for(const Catalog *catalog, const char *name, const CoreType *core_type);

/* Any entry of that name, for its summary and unit. */
const TableMetric *catalog_metric(const Catalog *catalog, const char *name);
/* The machine's formula for it, or NULL. */
const TableMetric *catalog_metric_for(const Catalog *catalog, const char *name, const Machine *machine);
/* Why it has none. */
const char *catalog_metric_absence(const Catalog *catalog, const char *name, const Machine *machine);

const Profile *catalog_profile(const Catalog *catalog, const char *name);
